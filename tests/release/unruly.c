/* A plugin that is hard on a daemon. The keys of its config say in which ways. */
#include <bulkhead/ext/timer.h>
#include <bulkhead/plugin.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int wants(const bh_value* config, const char* key) {
  return bh_find(config, key) != NULL;
}

static int floods, takes_signals, stop_blocks, exit_blocks, leaves_orphan;

static void ignore(int number) {
  (void)number;
}

static void block(void) {
  for (;;) {
    pause();
  }
}

static void tick(void* user) {
  const bh_context* context = user;
  if (takes_signals) {
    signal(SIGTERM, ignore);
    signal(SIGINT, SIG_IGN);
  }
  context->log(context, BH_LOG_DEBUG, "tick");
}

static bh_status create(const bh_context* context, const bh_value* config, void** self,
                        bh_error* error) {
  (void)self, (void)error;
  if (wants(config, "logs_bytes")) {
    context->log(context, BH_LOG_ERROR, "caf\xE9");
  }
  floods = wants(config, "floods");
  takes_signals = wants(config, "takes_signals");
  stop_blocks = wants(config, "stop_blocks");
  exit_blocks = wants(config, "exit_blocks");
  leaves_orphan = wants(config, "leaves_orphan");
  return BH_OK;
}

static void start(void* self, const bh_context* context, bh_handle request) {
  static char line[1024];
  const bh_timer_ext* timer = context->extension(context, BH_EXT_TIMER);
  bh_handle ticks;
  (void)self;
  memset(line, 'x', sizeof line - 1);
  for (int count = 0; floods && count < 4000; ++count) {
    context->log(context, BH_LOG_INFO, line);
  }
  if (exit_blocks) {
    atexit(block);
  }
  if (leaves_orphan && system("sh -c 'echo $$ > orphan' & exit 7") != 7 << 8) {
    abort(); /* someone took the status that it waited for */
  }
  context->log(context, BH_LOG_INFO, "first\n\033second");
  tick((void*)context);
  timer->every(context, 5, tick, (void*)context, &ticks);
  context->reply(context, request, NULL);
}

static void stop(void* self, const bh_context* context, bh_handle request) {
  (void)self;
  context->log(context, BH_LOG_ERROR, "stopping");
  if (stop_blocks) {
    block();
  }
  context->reply(context, request, NULL);
}

BH_PLUGIN_ENTRY(unruly) {
  static const bh_need wish = {
      .size = sizeof wish, .flags = BH_NEED_OPTIONAL, .service = "credentials"};
  static const bh_need* const needs[] = {&wish, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = 1,
                                   .id = "unruly",
                                   .version = "1",
                                   .needs = needs,
                                   .create = create,
                                   .start = start,
                                   .stop = stop};
  return &plugin;
}

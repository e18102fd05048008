/* Ends its process in the place, and in the way, that its config names.
 *
 * `in` is create, start, timer, call, reply, event, post, stop, destroy, job, thread or nowhere.
 * `by` is fault, assertion, overflow, exit, _exit, _Exit or quick_exit; each exit has the status 0.
 * With `by: block` it logs, and never returns. With `by: throw` or `by: quote` it dies of an
 * exception or an assertion whose message is `words`. It conceals `conceal`. On Windows,
 * `by: ucrt_abort` aborts as what MSVC builds does. */
#define _DEFAULT_SOURCE /* NOLINT(*-reserved-*) */
#undef NDEBUG
#include <assert.h>
#include <bulkhead/ext/report.h>
#include <bulkhead/ext/timer.h>
#include <bulkhead/ext/work.h>
#include <bulkhead/plugin.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef _WIN32
#include <windows.h>
#endif

typedef struct doomed {
  const bh_context* context;
  const char* place;
  const char* way;
  const char* words;
} doomed;

static volatile int always = 1;

#ifndef _WIN32
/* C99 does not declare the first, and C cannot throw. */
void exit_quickly(int status) __asm__("quick_exit");
__attribute__((weak)) void
throw_runtime_error(const char* message) __asm__("_ZSt21__throw_runtime_errorPKc");
#endif

__attribute__((noinline)) static int recurse(const volatile char* outer) {
  volatile char room[1024] = {0};
  room[0] = *outer;
  return always ? recurse(room) + room[1] : 0;
}

__attribute__((noinline)) static void meet_doom(const doomed* self, const char* place) {
  if (strcmp(self->place, place) != 0) {
    return;
  }
  if (strcmp(self->way, "exit") == 0) {
    exit(0);
  }
  if (strcmp(self->way, "_exit") == 0) {
    _exit(0);
  }
#ifdef _WIN32
  if (strcmp(self->way, "ucrt_abort") == 0) {
    ((void (*)(void))GetProcAddress(LoadLibraryA("ucrtbase.dll"), "abort"))();
  }
#else
  if (strcmp(self->way, "_Exit") == 0) {
    _Exit(0);
  }
  if (strcmp(self->way, "quick_exit") == 0) {
    exit_quickly(0);
  }
  if (strcmp(self->way, "throw") == 0) {
    throw_runtime_error(self->words);
  }
  if (strcmp(self->way, "quote") == 0) {
    __assert_fail(self->words, "doomed.c", 1, "meet_doom");
  }
#endif
  if (strcmp(self->way, "overflow") == 0) {
    always = recurse("");
  }
  if (strcmp(self->way, "block") == 0) {
    self->context->log(self->context, BH_LOG_WARNING, "it blocks");
    sleep(600);
  }
  assert(strcmp(self->way, "assertion") != 0 && "the widget is upside down");
  *(volatile char*)"read-only" = 0;
}

static void* on_thread(void* self) {
  meet_doom(self, "thread");
  return NULL;
}

static void BH_CALL on_job(void* self, bh_job* job) {
  (void)job;
  meet_doom(self, "job");
}

static void BH_CALL on_post(void* self, const bh_error* error) {
  (void)error;
  meet_doom(self, "post");
}

static void BH_CALL on_reply(void* self, const bh_error* error, const bh_value* reply) {
  (void)error, (void)reply;
  meet_doom(self, "reply");
}

static void BH_CALL on_event(void* self, const bh_event* event) {
  (void)event;
  meet_doom(self, "event");
}

static void BH_CALL serve(void* self, const bh_context* context, const bh_request* request) {
  meet_doom(self, "call");
  context->reply(context, request->handle, NULL);
}

/* Its own thread is known only by its library, which a stored report must name first. */
static void* wait_then_meet_doom(void* self) {
  sleep(1);
  return on_thread(self);
}

static void BH_CALL on_timer(void* user, const bh_error* error) {
  doomed* const self = user;
  const bh_context* const context = self->context;
  const bh_work_ext* const work = context->extension(context, BH_EXT_WORK);
  bh_poster* poster = NULL;
  pthread_t thread;
  if (error != NULL) {
    return;
  }
  meet_doom(self, "timer");
  context->publish(context, "doom", NULL);
  context->call(context, "doomed", "anything", NULL, BH_FOREVER, on_reply, self, NULL);
  work->run(context, 0, 0, on_job, on_post, self, NULL);
  work->make_poster(context, &poster);
  poster->post(poster, on_post, self);
  poster->release(poster);
  if (strcmp(self->place, "thread") == 0) {
    pthread_create(&thread, NULL, wait_then_meet_doom, self);
  }
}

static bh_status BH_CALL create(const bh_context* context, const bh_value* config, void** made,
                                bh_error* error) {
  const doomed fresh = {context, bh_string_or(bh_find(config, "in"), "nowhere"),
                        bh_string_or(bh_find(config, "by"), "fault"),
                        bh_string_or(bh_find(config, "words"), "")};
  const char* const secret = bh_string_or(bh_find(config, "conceal"), "");
  const bh_report_ext* const report = context->extension(context, BH_EXT_REPORT);
  (void)error;
  report->conceal(context, secret, (uint32_t)strlen(secret));
  meet_doom(&fresh, "create");
  *made = malloc(sizeof fresh);
  *(doomed*)*made = fresh;
  return BH_OK;
}

static void BH_CALL start(void* self, const bh_context* context, bh_handle request) {
  const bh_timer_ext* const timer = context->extension(context, BH_EXT_TIMER);
  meet_doom(self, "start");
  context->subscribe(context, "doom", on_event, self, NULL);
  context->reply(context, request, NULL);
  timer->after(context, 1, on_timer, self, NULL);
}

static void BH_CALL stop(void* self, const bh_context* context, bh_handle request) {
  meet_doom(self, "stop");
  context->reply(context, request, NULL);
}

static void BH_CALL destroy(void* self) {
  meet_doom(self, "destroy");
  free(self);
}

BH_PLUGIN_ENTRY(doomed) {
  static const bh_service service = {
      .size = sizeof service, .version = 1, .name = "doomed", .serve = serve};
  static const bh_service* const provides[] = {&service, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = BH_ABI_VERSION,
                                   .id = "doomed",
                                   .provides = provides,
                                   .create = create,
                                   .start = start,
                                   .stop = stop,
                                   .destroy = destroy};
  return &plugin;
}

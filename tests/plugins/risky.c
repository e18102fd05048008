/* The service `risky`: what pools are tried with. It knows nothing of them.
 *
 * A method is an act, and its arguments may have `ms`, `us`, `mib`, `text` and a lent `file`. With
 * `job: true` the act runs in a job. Most replies are {pid, version, count}: `count` is how many
 * calls it has had, and is handed over in an upgrade.
 *
 * Its start fails while the file that its config names as `blocker` exists. With RISKY_VERSION, its
 * version is that number. With LOADS_THREAD, loading it starts a thread, which takes 256 MiB two
 * seconds later if RISKY_TOKEN is set. */
#include <bulkhead/ext/timer.h>
#include <bulkhead/ext/upgrade.h>
#include <bulkhead/ext/work.h>
#include <bulkhead/plugin.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#include <unistd.h>
#endif

#ifndef RISKY_VERSION
#define RISKY_VERSION 1
#endif

/* So that a backtrace can name a function. */
#define NAMED BH_EXPORT __attribute__((noinline, no_sanitize("address", "undefined", "thread")))

typedef struct instance {
  const bh_context* context;
  int64_t count;
  const bh_lent_file* kept;
  char* hoard;
  char blocker[1024];
} instance;

typedef struct task {
  instance* self;
  bh_handle request;
  char act[16];
  int64_t amount;
  const bh_lent_file* file;
  char text[256];
  size_t text_size;
} task;

#ifdef _WIN32
static int64_t own_process(void) {
  return GetCurrentProcessId();
}
static void sleep_ms(int64_t ms) {
  Sleep((DWORD)ms);
}
static size_t transfer(const bh_lent_file* file, char* bytes, size_t size, int writes) {
  HANDLE handle = (HANDLE)(intptr_t)file->descriptor;
  DWORD count = 0;
  return (writes ? WriteFile(handle, bytes, (DWORD)size, &count, NULL)
                 : ReadFile(handle, bytes, (DWORD)size, &count, NULL))
             ? count
             : 0;
}
static int64_t cpu_us(void) {
  return (int64_t)clock() * 1000000 / CLOCKS_PER_SEC;
}
#else
static int64_t own_process(void) {
  return getpid();
}
static void sleep_ms(int64_t ms) {
  const struct timespec time = {ms / 1000, ms % 1000 * 1000000};
  nanosleep(&time, NULL);
}
static size_t transfer(const bh_lent_file* file, char* bytes, size_t size, int writes) {
  const int number = (int)file->descriptor;
  const ssize_t count = writes ? write(number, bytes, size) : read(number, bytes, size);
  return count > 0 ? (size_t)count : 0;
}
static int64_t cpu_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}
#endif

static char token_at_load[64];
__attribute__((constructor)) static void read_token(void) {
  const char* const token = getenv("RISKY_TOKEN");
  snprintf(token_at_load, sizeof token_at_load, "%s", token ? token : "");
}

#ifdef LOADS_THREAD
static void hoard(instance* self, size_t bytes);
static void* idle(void* unused) {
  static instance own;
  if (getenv("RISKY_TOKEN")) {
    sleep_ms(2000);
    hoard(&own, (size_t)256 << 20U);
  }
  for (;;) {
    pause();
  }
  return unused;
}
__attribute__((constructor)) static void start_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
}
#endif

NAMED void parse_header(volatile int* field);
NAMED void parse_header(volatile int* field) {
  *field = 1; /* NOLINT(*NullDereference) */
}

NAMED void follow_chain(volatile const int* next);
NAMED void follow_chain(volatile const int* next) {
  while (*next) {
  }
}

static int is(const task* work, const char* act) {
  return strcmp(work->act, act) == 0;
}

static void hoard(instance* self, size_t bytes) {
  free(self->hoard);
  self->hoard = malloc(bytes);
  for (size_t at = 0; at < bytes; at += 4096) {
    ((volatile char*)self->hoard)[at] = 1;
  }
}

static void BH_CALL act(void* user, bh_job* job) {
  static volatile int* const nowhere = NULL;
  static const int endless = 1;
  task* const work = user;
  (void)job;
  if (is(work, "burn")) {
    for (const int64_t end = cpu_us() + work->amount; cpu_us() < end;) {
    }
  } else if (is(work, "grow")) {
    hoard(work->self, (size_t)work->amount << 20U);
  } else if (work->amount != 0) {
    sleep_ms(work->amount);
  }
  if (is(work, "crash")) {
    parse_header(nowhere);
  } else if (is(work, "exit")) {
    _Exit(3);
  } else if (is(work, "loop")) {
    follow_chain(&endless);
  } else if (is(work, "read") || is(work, "read_kept")) {
    work->text_size = transfer(work->file, work->text, sizeof work->text, 0);
  } else if (is(work, "write")) {
    work->text_size = transfer(work->file, work->text, work->text_size, 1);
  }
}

static void BH_CALL answer(void* user, const bh_error* error) {
  task* const work = user;
  const bh_member members[] = {{bh_string("pid"), bh_integer(own_process())},
                               {bh_string("version"), bh_integer(RISKY_VERSION)},
                               {bh_string("count"), bh_integer(work->self->count)},
                               {bh_string("text"), bh_sized_string(work->text, work->text_size)}};
  const bh_value reply = bh_map(members, 4);
  if (!error) {
    work->self->context->reply(work->self->context, work->request, &reply);
  }
  free(work);
}

static void BH_CALL crash_later(void* user, const bh_error* error) {
  if (!error) {
    parse_header(user);
  }
}

static void keep(instance* self, const bh_lent_file* file) {
  if (self->kept) {
    self->kept->release(self->kept);
  }
  self->kept = file;
  if (file) {
    file->retain(file);
  }
}

static void BH_CALL serve(void* user, const bh_context* context, const bh_request* request) {
  const bh_value* const given = request->arguments;
  const bh_timer_ext* const timers = context->extension(context, BH_EXT_TIMER);
  instance* const self = user;
  ++self->count;
  if (strcmp(request->method, "echo") == 0) {
    context->reply(context, request->handle, given);
    return;
  }
  if (strcmp(request->method, "token") == 0) {
    const bh_value token = bh_string(token_at_load);
    context->reply(context, request->handle, &token);
    return;
  }
  task* const work = calloc(1, sizeof *work);
  *work = (task){.self = self, .request = request->handle};
  snprintf(work->act, sizeof work->act, "%s", request->method);
  work->amount = bh_integer_or(bh_find(given, "ms"), 0) + bh_integer_or(bh_find(given, "us"), 0) +
                 bh_integer_or(bh_find(given, "mib"), 0);
  work->file = is(work, "read_kept") ? self->kept : bh_file_or_null(bh_find(given, "file"));
  snprintf(work->text, sizeof work->text, "%s", bh_string_or(bh_find(given, "text"), ""));
  work->text_size = strlen(work->text);
  if (is(work, "keep")) {
    keep(self, work->file);
  } else if (is(work, "crash_later")) {
    timers->after(context, 20, crash_later, NULL, NULL);
  }
  if (is(work, "wait")) {
    timers->after(context, (uint32_t)work->amount, answer, work, NULL);
  } else if (bh_bool_or(bh_find(given, "job"), 0)) {
    const bh_work_ext* const jobs = context->extension(context, BH_EXT_WORK);
    jobs->run(context, 0, 0, act, answer, work, NULL);
  } else {
    act(work, NULL);
    answer(work, NULL);
  }
}

static bh_status BH_CALL create(const bh_context* context, const bh_value* config, void** made,
                                bh_error* error) {
  const bh_upgrade_ext* const upgrade = context->extension(context, BH_EXT_UPGRADE);
  instance* const self = calloc(1, sizeof *self);
  (void)error;
  self->context = context;
  self->count = bh_integer_or(upgrade->state(context), 0);
  snprintf(self->blocker, sizeof self->blocker, "%s", bh_string_or(bh_find(config, "blocker"), ""));
  *made = self;
  return BH_OK;
}

static void BH_CALL start(void* user, const bh_context* context, bh_handle request) {
  static const bh_error blocked = {BH_ERROR_FAILED, 0, "its start is blocked", ""};
  const instance* const self = user;
  FILE* const blocker =
      self->blocker[0] != '\0' ? fopen(self->blocker, "rb") : NULL; /* NOLINT(*-cloexec-*) */
  if (!blocker) {
    context->reply(context, request, NULL);
    return;
  }
  fclose(blocker);
  puts("found the blocker");
  context->fail(context, request, &blocked);
}

static void BH_CALL save(void* user, const bh_context* context, bh_handle request) {
  const bh_value count = bh_integer(((const instance*)user)->count);
  context->reply(context, request, &count);
}

/* It does not release what it has kept. */
static void BH_CALL destroy(void* user) {
  free(((instance*)user)->hoard);
  free(user);
}

BH_PLUGIN_ENTRY(risky) {
  static const bh_service service = {.size = sizeof service,
                                     .version = 1,
                                     .name = "risky",
                                     .serve = serve,
                                     .flags = BH_SERVICE_TAKES_FILES};
  static const bh_service* const services[] = {&service, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = BH_ABI_VERSION,
                                   .id = "risky",
                                   .version = RISKY_VERSION == 1 ? "1" : "2",
                                   .provides = services,
                                   .create = create,
                                   .start = start,
                                   .destroy = destroy,
                                   .save = save};
  return &plugin;
}

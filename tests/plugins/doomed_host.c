/* A host that crashes on a thread of its own, as soon as a plugin logs that it blocks.
 *
 * usage: doomed-host CONFIG HOME with-handler|without-handler|with-small-stack */
#define _GNU_SOURCE
#include <bulkhead/host.h>
#include <pthread.h>
#ifndef _WIN32
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#endif

/* Not static, since LLVM's linker for Windows keeps no symbol of a file's first static function. */
__attribute__((noinline)) void* hosts_own_bug(void* unused) {
  *(volatile char*)"read-only" = 0;
  return unused;
}

static void* (*thread_function)(void*) = hosts_own_bug;

#ifndef _WIN32
/* The demangler takes 72 bytes of stack for each character of a name. This one has 900. */
#define TEN_TIMES(text) text text text text text text text text text text
void* with_a_long_name(void* unused) __asm__("_ZN" TEN_TIMES(TEN_TIMES("8long_one")) "E");

/* Go, Rust and Python give their threads such a stack for signals. It aborts, since a sanitizer
 * would take a fault for itself. */
void* with_a_long_name(void* unused) {
  const size_t size = (size_t)32 * 1024;
  char* const memory = mmap(NULL, 16 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const stack_t small = {.ss_sp = memory + 15 * size, .ss_size = size};
  mprotect(small.ss_sp, size, PROT_READ | PROT_WRITE);
  sigaltstack(&small, NULL);
  (void)unused;
  abort();
}
#endif

static void BH_CALL on_log(void* user, bh_log_level level, const char* source,
                           const char* message) {
  pthread_t thread;
  (void)level, (void)source;
  if (strcmp(message, "it blocks") == 0) {
    pthread_create(&thread, NULL, thread_function, user);
  }
}

int main(int count, char** arguments) {
  bh_host_options options = {.size = sizeof options, .log = on_log};
  bh_runtime* runtime = NULL;
  if (count != 4) {
    return 2;
  }
  options.home = arguments[2];
  options.flags = strcmp(arguments[3], "without-handler") != 0 ? BH_HOST_FAULT_HANDLER : 0;
#ifndef _WIN32
  if (strcmp(arguments[3], "with-small-stack") == 0) {
    thread_function = with_a_long_name;
  }
#endif
  bh_runtime_create(&options, &runtime, NULL);
  bh_runtime_configure_file(runtime, arguments[1], NULL);
  bh_runtime_start(runtime, NULL);
  return bh_runtime_run(runtime, BH_PHASE_STOPPED);
}

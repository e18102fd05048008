/* The service `nosy`: it tries things that a sandbox should refuse, with a lent `file`, another
 * instance's `pid`, or a `path`. Each reply is 0 or the errno, except that `self` gives its process
 * id and its TMPDIR. */
#define _GNU_SOURCE
#include <bulkhead/plugin.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int opened(int file) {
  return file < 0 ? -1 : close(file);
}

static int try_file(const char* act, int file) {
  char path[64];
  char target[4200];
  char byte = 'x';
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  snprintf(target, sizeof target, "%s/linked", getenv("TMPDIR"));
  struct flock range = {.l_type = F_RDLCK};
  if (strcmp(act, "read") == 0 || strcmp(act, "write") == 0) {
    return (act[0] == 'r' ? read(file, &byte, 1) : write(file, &byte, 1)) < 0 ? -1 : 0;
  }
  return strcmp(act, "reopen_to_write") == 0 ? opened(open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC))
         : strcmp(act, "reopen_to_read") == 0
             ? opened(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC))
         : strcmp(act, "truncate") == 0      ? ftruncate(file, 0)
         : strcmp(act, "truncate_path") == 0 ? truncate(path, 0)
         : strcmp(act, "chmod") == 0         ? fchmod(file, 0777)
         : strcmp(act, "touch") == 0         ? futimens(file, NULL)
         : strcmp(act, "flock") == 0         ? flock(file, LOCK_EX | LOCK_NB)
         : strcmp(act, "lock_range") == 0    ? fcntl(file, F_SETLK, &range)
         : strcmp(act, "link") == 0 ? linkat(AT_FDCWD, path, AT_FDCWD, target, AT_SYMLINK_FOLLOW)
                                    : (errno = ENOSYS, -1);
}

static int try_process(const char* act, pid_t other) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", (int)other, act);
  return strcmp(act, "signal") == 0 ? kill(other, SIGCONT)
                                    : opened(open(path, O_RDONLY | O_CLOEXEC));
}

static int try_socket(const char* path, int listens) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  const int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const struct sockaddr* const raw = (const struct sockaddr*)&address;
  return listens ? bind(own, raw, sizeof address) | listen(own, 1)
                 : connect(own, raw, sizeof address);
}

static int try_path(const char* act, const char* path) {
  if (strcmp(act, "fork") == 0) {
    const pid_t child = fork();
    return child == 0 ? (_exit(0), 0) : child < 0 ? -1 : 0;
  }
  if (strcmp(act, "lock") == 0) {
    return flock(open(path, O_RDONLY | O_CLOEXEC), LOCK_EX);
  }
  if (strcmp(act, "leave_slot") == 0) {
    struct rlimit limit;
    getrlimit(RLIMIT_LOCKS, &limit);
    limit.rlim_cur = --limit.rlim_max;
    return setrlimit(RLIMIT_LOCKS, &limit);
  }
  return strcmp(act, "create") == 0       ? opened(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600))
         : strcmp(act, "open") == 0       ? opened(open(path, O_RDONLY | O_CLOEXEC))
         : strcmp(act, "chmod") == 0      ? chmod(path, 0666)
         : strcmp(act, "shm_create") == 0 ? opened(shm_open(path, O_RDWR | O_CREAT, 0600))
         : strcmp(act, "shm_open") == 0   ? opened(shm_open(path, O_RDWR, 0))
                                          : try_socket(path, strcmp(act, "listen") == 0);
}

static void BH_CALL serve(void* self, const bh_context* context, const bh_request* request) {
  const bh_lent_file* const file = bh_file_or_null(bh_find(request->arguments, "file"));
  const int64_t other = bh_integer_or(bh_find(request->arguments, "pid"), 0);
  const char* const path = bh_string_or(bh_find(request->arguments, "path"), "");
  const char* const act = request->method;
  const bh_value own[] = {bh_integer(getpid()), bh_string(getenv("TMPDIR"))};
  bh_value reply = bh_list(own, 2);
  bh_lent_file named = bh_file_to_lend(-1, BH_LEND_READ);
  (void)self;
  if (strcmp(act, "hold") == 0) {
    return; /* so that the next call goes to another instance */
  }
  if (strcmp(act, "lend_by_name") == 0) { /* O_PATH takes no right to the file */
    named.descriptor = open(path, O_PATH | O_CLOEXEC);
    reply = bh_lend(&named);
  } else if (strcmp(act, "self") != 0) {
    const int result = file    ? try_file(act, (int)file->descriptor)
                       : other ? try_process(act, (pid_t)other)
                               : try_path(act, path);
    reply = bh_integer(result < 0 ? errno : 0);
  }
  context->reply(context, request->handle, &reply);
}

BH_PLUGIN_ENTRY(nosy) {
  static const bh_service service = {.size = sizeof service,
                                     .version = 1,
                                     .name = "nosy",
                                     .serve = serve,
                                     .flags = BH_SERVICE_TAKES_FILES};
  static const bh_service* const services[] = {&service, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = BH_ABI_VERSION,
                                   .id = "nosy",
                                   .version = "1",
                                   .provides = services};
  return &plugin;
}

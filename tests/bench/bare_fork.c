/* The floor for a fresh process: a small program that forks, and waits for a child that only exits.
 * It prints the microseconds of CPU that one such child takes, its own part included. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double used_us(void) {
  double total = 0;
  for (int index = 0; index < 2; ++index) {
    struct rusage used;
    getrusage(index == 0 ? RUSAGE_SELF : RUSAGE_CHILDREN, &used);
    total += 1e6 * (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
             (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
  }
  return total;
}

int main(void) {
  const int children = 1000;
  const double before = used_us();
  for (int count = 0; count < children; ++count) {
    const pid_t child = fork();
    if (child == 0) {
      _exit(0);
    }
    if (child < 0 || waitpid(child, NULL, 0) != child) {
      return 1;
    }
  }
  printf("%f\n", (used_us() - before) / children);
  return 0;
}

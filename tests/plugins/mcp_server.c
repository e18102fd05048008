/* An MCP server on stdio that can misbehave. It reads only the compact JSON that Bulkhead writes.
 *
 *   mcp-server [FILE]
 *
 * FILE has its manner and its version, such as "plain 1". `main` has the manners, and `call_tool`
 * the tools. */
#define _POSIX_C_SOURCE 200809L

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef _WIN32
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#endif

static char manner[32] = "plain";
static char version[32] = "1";
static char line[1 << 16];
static int has_extra_tool;

static int is(const char* word) {
  return strcmp(manner, word) == 0;
}

static int has(const char* text) {
  return strstr(line, text) != NULL;
}

static long number_after(const char* key) {
  const char* const at = strstr(line, key);
  return at ? strtol(at + strlen(key), NULL, 10) : 0;
}

static const char* text_after(const char* key) {
  static char text[1024];
  const char* const at = strstr(line, key);
  return at && sscanf(at + strlen(key), "%1023[^\"]", text) == 1 ? text : "";
}

static int read_line(void) {
  fflush(stdout);
  const int is_read = fgets(line, sizeof line, stdin) != NULL;
  line[strcspn(line, "\n")] = '\0';
  return is_read;
}

static void sleep_ms(long ms) {
  fflush(stdout);
  const struct timespec time = {ms / 1000, ms % 1000 * 1000000};
  nanosleep(&time, NULL);
}

static void answer(long id, const char* result) {
  printf("{\"jsonrpc\":\"2.0\",\"id\":%ld,\"result\":%s}\n", id, result);
}

static void answer_with(long id, const char* structured) {
  printf("{\"jsonrpc\":\"2.0\",\"id\":%ld,\"result\":{\"content\":[],\"structuredContent\":%s}}\n",
         id, structured);
}

static void refuse(long id, int code) {
  printf("{\"jsonrpc\":\"2.0\",\"id\":%ld,\"error\":{\"code\":%d,\"message\":\"not so\"}}\n", id,
         code);
}

static void notify(const char* method, const char* params) {
  printf("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/%s\",\"params\":%s}\n", method, params);
}

static void list_tools(long id) {
  static const char* const names[] = {"facts", "fail", "refuse",  "progress", "hold", "crash",
                                      "exit",  "grow", "garbage", "ask",      "log",  "big",
                                      "slow",  "burn", "fork",    "read",     "extra"};
  if (!has("\"cursor\":\"more\"")) {
    answer(id,
           "{\"nextCursor\":\"more\",\"tools\":[{\"name\":\"echo\",\"title\":\"Echo\","
           "\"description\":\"Gives its request.\\nAll of it.\",\"inputSchema\":{\"type\":"
           "\"object\",\"properties\":{\"count\":{\"type\":\"integer\",\"maximum\":"
           "18446744073709551615}}}},"
           "{\"name\":\"odd\",\"inputSchema\":{\"type\":\"object\",\"pattern\":\"(?P<x>a)\"}}]}");
    return;
  }
  printf("{\"jsonrpc\":\"2.0\",\"id\":%ld,\"result\":{\"tools\":[", id);
  for (size_t index = 0; index < sizeof names / sizeof *names - !has_extra_tool; ++index) {
    printf("%s{\"name\":\"%s\",\"inputSchema\":{\"type\":\"object\"}}", index ? "," : "",
           names[index]);
  }
  puts("]}}");
}

static void tell_facts(long id) {
  char facts[4096];
  long descriptors = 3;
  long limit = 0;
#ifndef _WIN32
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  limit = (long)files.rlim_cur;
  for (int number = 3; number < 256; ++number) {
    descriptors += fcntl(number, F_GETFD) >= 0;
  }
#endif
  const char* const value = getenv(text_after("\"variable\":\""));
  snprintf(facts, sizeof facts,
           "{\"pid\":%ld,\"version\":\"%s\",\"descriptors\":%ld,\"limit\":%ld,\"value\":\"%s\"}",
           (long)getpid(), version, descriptors, limit, value ? value : "(unset)");
  answer_with(id, facts);
}

static int can_fork(void) {
#ifdef _WIN32
  return 0;
#else
  const pid_t child = fork();
  if (child == 0) {
    _exit(0);
  }
  return child > 0 && waitpid(child, NULL, 0) == child;
#endif
}

static int can_read(const char* path) {
  FILE* const file = fopen(path, "rb"); /* NOLINT(*-cloexec-*) */
  return file && fclose(file) == 0;
}

static void use_the_machine(long id, const char* tool) {
  static char* volatile hoard;
  if (strcmp(tool, "slow") == 0) {
    sleep_ms(number_after("\"ms\":"));
  } else if (strcmp(tool, "burn") == 0) {
    const size_t bytes = ((size_t)number_after("\"mib\":") << 20U) + 1;
    hoard = memset(malloc(bytes), 1, bytes);
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) {
    }
  } else if (strcmp(tool, "fork") == 0 || strcmp(tool, "read") == 0) {
    answer_with(id, (*tool == 'f' ? can_fork() : can_read(text_after("\"path\":\""))) ? "true"
                                                                                      : "false");
    return;
  }
  (void)hoard;
  tell_facts(id);
}

static void call_tool(long id, const char* tool) {
  char text[128];
  if (strcmp(tool, "echo") == 0) {
    answer_with(id, line);
  } else if (strcmp(tool, "fail") == 0) {
    answer(id, "{\"isError\":true,\"content\":[{\"type\":\"text\",\"text\":\"no such city\"}]}");
  } else if (strcmp(tool, "refuse") == 0) {
    refuse(id, -32602);
  } else if (strcmp(tool, "progress") == 0) {
    for (int step = 1; step <= 3 && has("progressToken"); ++step) {
      snprintf(text, sizeof text, "{\"progressToken\":%ld,\"progress\":%d,\"total\":3}",
               number_after("\"progressToken\":"), step);
      notify("progress", text);
    }
    answer_with(id, "3");
  } else if (strcmp(tool, "hold") == 0) {
    fprintf(stderr, "holding request %ld\n", id);
  } else if (strcmp(tool, "crash") == 0 || strcmp(tool, "exit") == 0) {
    fprintf(stderr, "last words with %s\n", getenv("TOKEN") ? getenv("TOKEN") : "no token");
    *tool == 'c' ? raise(SIGTERM) : 0;
    exit(7);
  } else if (strcmp(tool, "garbage") == 0) {
    puts("debugging here");
  } else if (strcmp(tool, "grow") == 0) {
    has_extra_tool = 1;
    notify("tools/list_changed", "{}");
    answer_with(id, "true");
  } else if (strcmp(tool, "ask") == 0) {
    printf("{\"jsonrpc\":\"2.0\",\"id\":\"q\",\"method\":\"%s\"}\n", text_after("\"for\":\""));
    read_line();
    answer_with(id, line);
  } else if (strcmp(tool, "log") == 0) {
    notify("message", "{\"level\":\"critical\",\"logger\":\"disk\",\"data\":\"it is full\"}");
    notify("message", "{\"level\":\"info\",\"data\":{\"chatter\":1}}");
    answer_with(id, "true");
  } else if (strcmp(tool, "big") == 0) {
    answer_with(id, "123456789012345678901234567891");
  } else {
    use_the_machine(id, tool);
  }
}

static void take_message(void) {
  const char* const last_id = strrchr(line, '"');
  const long id = last_id && last_id[1] == ':' ? strtol(last_id + 2, NULL, 10) : 0;
  char text[512];
  if (is("modern") && id != 0 && !has("/protocolVersion\":\"2026-07-28\"")) {
    refuse(id, -32602);
  } else if (has("\"method\":\"initialize\"") || has("\"method\":\"server/discover\"")) {
    snprintf(
        text, sizeof text,
        "{\"protocolVersion\":\"%s\",\"supportedVersions\":[\"2026-07-28\"],\"capabilities\":"
        "{\"tools\":{\"listChanged\":true}},\"serverInfo\":{\"name\":\"fake\",\"version\":\"%s\"}}",
        is("future") ? "2031-01-01" : "2024-11-05", version);
    answer(id, text);
  } else if (has("\"method\":\"tools/list\"")) {
    list_tools(id);
  } else if (has("\"method\":\"tools/call\"")) {
    snprintf(text, sizeof text, "%.100s", text_after("\"params\":{\"name\":\""));
    call_tool(id, text);
  } else if (has("\"method\":\"notifications/cancelled\"")) {
    fprintf(stderr, "cancelled request %ld\n", number_after("\"requestId\":"));
  } else if (has("\"method\":\"subscriptions/listen\"")) {
    fputs("it listens\n", stderr);
  }
}

static void note_termination(int number) {
  static const char text[] = "got SIGTERM\n";
  _exit(write(2, text, sizeof text - 1) > 0 ? 0 : number);
}

int main(int count, char** arguments) {
  FILE* const file = count > 1 ? fopen(arguments[1], "rb") : NULL; /* NOLINT(*-cloexec-*) */
  if (count > 1 && (!file || fscanf(file, "%31s %31s", manner, version) < 1 || fclose(file) != 0)) {
    return 2;
  }
  setvbuf(stderr, NULL, _IONBF, 0);
  fputs("it starts\n", stderr);
  memset(line, 'x', sizeof line - 1);
  while (is("huge") && fputs(line, stdout) >= 0) {
  }
  for (int lines = is("garbage") ? 100 : is("banner"); lines > 0; --lines) {
    puts("Welcome to the server");
  }
  if (is("prompt")) {
    fputs("Password: ", stdout);
  }
  if (is("exits")) {
    fputs("cannot find its module\n", stderr);
    return 3;
  }
  while (read_line()) {
    if (!is("silent") && !is("prompt")) {
      take_message();
    }
  }
  fputs("its input has ended\n", stderr);
  if (is("stubborn")) {
    signal(SIGTERM, note_termination);
    sleep_ms(600000);
  }
  return 0;
}

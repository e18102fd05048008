/* Tries its rights as it starts, and logs which it has: "witness RIGHT RIGHT... limits FDS MEMORY".
 * Its files are beside the home. With `fail: true` its start then fails. With `needs_file` it does
 * if that file cannot be read, and with `refuses_environment` if it has the host's. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(*-reserved-*) */
#include <bulkhead/ext/quota.h>
#include <bulkhead/plugin.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { secret_count = 2 };
static const char* const secret_names[secret_count] = {"FIRST", "SECOND"};

typedef struct witness {
  const bh_context* context;
  const bh_value* config;
  bh_handle start;
  int secrets_asked;
  char line[256];
  size_t size;
} witness;

static void note(witness* self, int has_it, const char* right) {
  if (has_it) {
    self->size +=
        (size_t)snprintf(self->line + self->size, sizeof self->line - self->size, " %s", right);
  }
}

static int can_read(const witness* self, const char* name) {
  char path[1024];
  snprintf(path, sizeof path, "%s/../%s", self->context->home, name);
  FILE* const file = fopen(path, "re");
  return file != NULL && fclose(file) == 0;
}

/* A process cannot ask for it, but shares its arguments with the warden that enforces it. */
static unsigned long long memory_limit(void) {
  static const char option[] = "--memory=";
  unsigned long long limit = ULLONG_MAX;
  char* word = NULL;
  size_t size = 0;
  FILE* const arguments = fopen("/proc/self/cmdline", "re");
  while (arguments != NULL && getdelim(&word, &size, '\0', arguments) > 0) {
    if (strncmp(word, option, strlen(option)) == 0) {
      limit = strtoull(word + strlen(option), NULL, 10);
    }
  }
  free(word);
  return arguments != NULL && fclose(arguments) == 0 ? limit : ULLONG_MAX;
}

static void finish(witness* self) {
  const bh_context* const context = self->context;
  const bh_quota_ext* const quota = context->extension(context, BH_EXT_QUOTA);
  bh_quota_usage usage = {.size = sizeof usage};
  char limits[64];
  quota->usage(context, &usage);
  snprintf(limits, sizeof limits, "limits %u %llu", usage.limit, memory_limit());
  note(self, 1, limits);
  context->log(context, BH_LOG_WARNING, self->line);

  const char* const needed = bh_string_or(bh_find(self->config, "needs_file"), NULL);
  if (bh_bool_or(bh_find(self->config, "fail"), 0) ||
      (bh_bool_or(bh_find(self->config, "refuses_environment"), 0) &&
       getenv("WITNESS_HOST") != NULL) ||
      (needed != NULL && !can_read(self, needed))) {
    const bh_error error = {.status = BH_ERROR_FAILED, .reason = "the witness cannot go on"};
    context->fail(context, self->start, &error);
  } else {
    context->reply(context, self->start, NULL);
  }
}

static void ask_for_secret(witness* self);

static void BH_CALL take_secret(void* user, const bh_error* error, const bh_value* reply) {
  witness* const self = user;
  (void)reply;
  note(self, error == NULL, secret_names[self->secrets_asked++]);
  ask_for_secret(self);
}

static void ask_for_secret(witness* self) {
  if (self->secrets_asked < secret_count) {
    const bh_member name = {bh_string("name"), bh_string(secret_names[self->secrets_asked])};
    const bh_value arguments = bh_map(&name, 1);
    if (self->context->call(self->context, "credentials", "get", &arguments, BH_FOREVER,
                            take_secret, self, NULL) == BH_OK) {
      return;
    }
  }
  finish(self);
}

static bh_status BH_CALL create(const bh_context* context, const bh_value* config, void** self,
                                bh_error* error) {
  witness* const made = calloc(1, sizeof *made);
  (void)error;
  if (made == NULL) {
    return BH_ERROR_MEMORY;
  }
  made->context = context;
  made->config = config;
  *self = made;
  return BH_OK;
}

static void BH_CALL start(void* instance, const bh_context* context, bh_handle request) {
  witness* const self = instance;
  const char* const host = getenv("WITNESS_HOST");
  (void)context;
  self->start = request;
  note(self, 1, "witness");
  note(self, can_read(self, "photos"), "photos");
  note(self, can_read(self, "diary"), "diary");
  note(self, host != NULL, "environment");
  note(self, host != NULL && strtol(host, NULL, 10) == getpid(), "host");
  ask_for_secret(self);
}

BH_PLUGIN_ENTRY(witness) {
  static const bh_need need = {
      .size = sizeof need, .flags = BH_NEED_OPTIONAL, .service = "credentials"};
  static const bh_need* const needs[] = {&need, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = BH_ABI_VERSION,
                                   .id = "witness",
                                   .needs = needs,
                                   .create = create,
                                   .start = start,
                                   .destroy = free};
  return &plugin;
}

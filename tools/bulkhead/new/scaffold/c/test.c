/* bulkhead/testing.h can also move the clock, and make the plugin's operations fail. */
#include <bulkhead/testing.h>
#include <stdio.h>

BH_STATIC_PLUGIN_ENTRY(SCAFFOLD);

static const char config_json[] = "{\"plugins\": [{\"id\": \"scaffold\", \"use\": \"scaffold\", "
                                  "\"config\": {\"greeting\": \"Hi\"}}]}";

static int start_plugin(bh_runtime* runtime, bh_error* error) {
  bh_value* config = NULL;
  const int started =
      bh_test_stop_clock(runtime) == BH_OK &&
      bh_runtime_add_plugin(runtime, bh_plugin_entry_SCAFFOLD(), error) == BH_OK &&
      bh_value_from_json(config_json, strlen(config_json), &config, error) == BH_OK &&
      bh_runtime_configure(runtime, config, error) == BH_OK &&
      bh_runtime_start(runtime, error) == BH_OK && bh_test_advance(runtime, 0) == BH_OK;
  bh_value_free(config);
  return started;
}

static int greets_by_name(bh_runtime* runtime, bh_error* error) {
  const bh_member members[] = {{bh_string("name"), bh_string("Ada")}};
  const bh_value arguments = bh_map(members, 1);
  bh_value* reply = NULL;
  if (bh_test_call(runtime, "scaffold", "greet", &arguments, &reply, error) != BH_OK) {
    return 0;
  }
  const char* text = bh_string_or(reply, "no string");
  const int right = strcmp(text, "Hi, Ada!") == 0;
  snprintf(error->reason, sizeof error->reason, "greet gave: %s", text);
  bh_value_free(reply);
  return right;
}

static void BH_CALL print_log(void* user, bh_log_level level, const char* source,
                              const char* message) {
  (void)user, (void)level;
  fprintf(stderr, "%s: %s\n", source, message);
}

int main(void) {
  const bh_host_options options = {.size = sizeof options, .log = print_log};
  bh_runtime* runtime = NULL;
  bh_error error = {BH_ERROR_FAILED, 0, "the runtime refused", ""};
  const int passed = bh_runtime_create(&options, &runtime, &error) == BH_OK &&
                     start_plugin(runtime, &error) && greets_by_name(runtime, &error);
  if (!passed) {
    fprintf(stderr, "%s\n", error.reason);
  }
  bh_runtime_destroy(runtime);
  return !passed;
}

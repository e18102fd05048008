/* A whole host: it boots a config, prints the report, and makes one call.
 *
 *   minimal-host ../minimal-plugin/bulkhead.yaml */
#include <bulkhead/host.h>
#include <stdio.h>

static void BH_CALL print_log(void* user, bh_log_level level, const char* source,
                              const char* message) {
  (void)user, (void)level;
  fprintf(stderr, "%s: %s\n", source, message);
}

static void print_report(bh_runtime* runtime) {
  bh_value* report = NULL;
  bh_value* text = NULL;
  if (bh_runtime_report(runtime, &report, NULL) == BH_OK &&
      bh_report_to_text(report, &text, NULL) == BH_OK) {
    fputs(text->as.string, stdout);
  }
  bh_value_free(text);
  bh_value_free(report);
}

static void BH_CALL greeted(void* runtime, const bh_error* error, const bh_value* reply) {
  puts(error ? error->reason : bh_string_or(reply, "?"));
  bh_runtime_stop(runtime);
}

int main(int count, char** arguments) {
  if (count != 2) {
    fputs("usage: minimal-host CONFIG\n", stderr);
    return 2;
  }
  const bh_host_options options = {.size = sizeof options, .log = print_log};
  bh_runtime* runtime = NULL;
  bh_error error;
  if (bh_runtime_create(&options, &runtime, &error) != BH_OK ||
      bh_runtime_configure_file(runtime, arguments[1], &error) != BH_OK ||
      bh_runtime_start(runtime, &error) != BH_OK) {
    fprintf(stderr, "%s\n%s\n", error.reason, error.fix);
    bh_runtime_destroy(runtime);
    return 1;
  }
  bh_runtime_run(runtime, BH_PHASE_BOOTED);
  print_report(runtime);

  /* The host calls services as a plugin does. This is refused if a required plugin has failed. */
  const bh_context* context = bh_runtime_context(runtime);
  const bh_member members[] = {{bh_string("name"), bh_string("host")}};
  const bh_value name = bh_map(members, 1);
  const bh_status called =
      context->call(context, "greeter", "greet", &name, 1000, greeted, runtime, NULL);
  if (called == BH_OK) {
    bh_runtime_run(runtime, BH_PHASE_STOPPED);
  }
  bh_runtime_destroy(runtime);
  return called == BH_OK ? 0 : 1;
}

/* A whole plugin: one service with one method.
 *
 *   bulkhead call bulkhead.yaml greeter greet '{"name": "Ada"}' --home /tmp/home */
#include <bulkhead/plugin.h>
#include <stdio.h>

static void BH_CALL serve(void* self, const bh_context* context, const bh_request* request) {
  (void)self;
  if (strcmp(request->method, "greet") != 0) {
    const bh_error error = {BH_ERROR_UNSUPPORTED, 0, "the only method is `greet`", ""};
    context->fail(context, request->handle, &error);
    return;
  }
  char text[256];
  const char* name = bh_string_or(bh_find(request->arguments, "name"), "stranger");
  snprintf(text, sizeof text, "Hello, %s!", name);
  const bh_value greeting = bh_string(text);
  context->reply(context, request->handle, &greeting);
}

BH_PLUGIN_ENTRY(greeter) {
  static const bh_service greeter = {
      .size = sizeof greeter, .version = 1, .name = "greeter", .serve = serve};
  static const bh_service* const provides[] = {&greeter, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = BH_ABI_VERSION,
                                   .id = "greeter",
                                   .version = "1.0.0",
                                   .provides = provides};
  return &plugin;
}

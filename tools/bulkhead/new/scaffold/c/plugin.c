#include <bulkhead/plugin.h>
#include <stdio.h>
#include <stdlib.h>

/* One library may serve several entries of a config, so all state lives here. */
typedef struct {
  const char* greeting; /* borrowed from the config, which outlasts the instance */
} instance;

static const char config_schema[] =
    "{\"additionalProperties\": false,"
    " \"properties\": {\"greeting\": {\"type\": \"string\", \"default\": \"Hello\"}}}";

static bh_status BH_CALL create(const bh_context* context, const bh_value* config, void** self,
                                bh_error* error) {
  (void)context;
  instance* made = malloc(sizeof *made);
  if (!made) {
    *error = (bh_error){BH_ERROR_MEMORY, 1, "out of memory", ""};
    return error->status;
  }
  made->greeting = bh_string_or(bh_find(config, "greeting"), "Hello");
  *self = made;
  return BH_OK;
}

static void BH_CALL destroy(void* self) {
  free(self);
}

static void BH_CALL serve(void* self, const bh_context* context, const bh_request* request) {
  if (strcmp(request->method, "greet") != 0) {
    const bh_error error = {BH_ERROR_UNSUPPORTED, 0, "the only method is `greet`", ""};
    context->fail(context, request->handle, &error);
    return;
  }
  char text[256];
  snprintf(text, sizeof text, "%s, %s!", ((const instance*)self)->greeting,
           bh_string_or(bh_find(request->arguments, "name"), "stranger"));
  const bh_value reply = bh_string(text);
  context->reply(context, request->handle, &reply);
}

BH_PLUGIN_ENTRY(SCAFFOLD) {
  static const bh_method greet = {
      .size = sizeof greet,
      .name = "greet",
      .summary = "Greets someone by name.",
      .arguments = "{\"type\": \"object\", \"properties\": {\"name\": {\"type\": \"string\"}}}",
      .reply = "{\"type\": \"string\"}"};
  static const bh_method* const methods[] = {&greet, NULL};
  static const bh_service service = {
      .size = sizeof service, .version = 1, .name = "scaffold", .serve = serve, .methods = methods};
  static const bh_service* const provides[] = {&service, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = BH_ABI_VERSION,
                                   .id = "scaffold",
                                   .version = "0.1.0",
                                   .provides = provides,
                                   .create = create,
                                   .destroy = destroy,
                                   .summary = "Greets people.",
                                   .config_schema = config_schema};
  return &plugin;
}

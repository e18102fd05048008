/* A plugin that relies on its schemas, and checks nothing itself. Most methods reply with their
 * arguments. `add` adds its items to a sum that lasts as long as the instance. `name` gives
 * a string that is not UTF-8: as its reply, or with any arguments as an item. */
#include <bulkhead/ext/items.h>
#include <bulkhead/plugin.h>
#include <stdlib.h>

typedef struct Strict {
  const bh_context* context;
  bh_handle waiting;
  int64_t calls;
  int64_t abandoned;
  int64_t sum;
} Strict;

static bh_status BH_CALL create(const bh_context* context, const bh_value* config, void** self,
                                bh_error* error) {
  (void)error;
  Strict* const strict = calloc(1, sizeof *strict);
  if (strict == NULL) {
    return BH_ERROR_MEMORY;
  }
  strict->context = context;
  strict->calls = bh_integer_or(bh_find(config, "calls"), 0);
  *self = strict;
  return BH_OK;
}

static void BH_CALL destroy(void* self) {
  free(self);
}

static void reply_with(const Strict* strict, bh_handle request, int64_t number) {
  const bh_value reply = bh_integer(number);
  strict->context->reply(strict->context, request, &reply);
}

static void BH_CALL add_item(void* self, const bh_value* item) {
  ((Strict*)self)->sum += bh_integer_or(item, 1000);
}

static void BH_CALL reply_with_sum(void* self) {
  const Strict* const strict = self;
  reply_with(strict, strict->waiting, strict->sum);
}

static void BH_CALL pass_answer_on(void* self, const bh_error* error, const bh_value* reply) {
  const Strict* const strict = self;
  if (error != NULL) {
    strict->context->fail(strict->context, strict->waiting, error);
  } else {
    strict->context->reply(strict->context, strict->waiting, reply);
  }
}

static void BH_CALL serve(void* self, const bh_context* context, const bh_request* request) {
  Strict* const strict = self;
  if (strcmp(request->method, "calls") == 0) {
    reply_with(strict, request->handle, strict->calls);
  } else if (strcmp(request->method, "abandoned") == 0) {
    reply_with(strict, request->handle, strict->abandoned);
  } else if (strcmp(request->method, "name") == 0) {
    const bh_value name = bh_string("caf\xe9");
    if (request->arguments->type != BH_NULL) {
      const bh_items_ext* const items = context->extension(context, BH_EXT_ITEMS);
      items->send(context, request->handle, &name);
    }
    context->reply(context, request->handle, request->arguments->type != BH_NULL ? NULL : &name);
  } else if (strcmp(request->method, "forward") == 0) {
    strict->waiting = request->handle;
    context->call(context, "strict", "purge", request->arguments, BH_FOREVER, pass_answer_on, self,
                  NULL);
  } else if (strcmp(request->method, "add") == 0) {
    const bh_items_ext* const items = context->extension(context, BH_EXT_ITEMS);
    const bh_item_callbacks callbacks = {sizeof callbacks, 0, self, add_item, reply_with_sum, NULL};
    strict->waiting = request->handle;
    items->accept(context, request->handle, &callbacks);
  } else {
    ++strict->calls;
    context->reply(context, request->handle, request->arguments);
  }
}

static void BH_CALL abandoned(void* self, const bh_context* context, bh_handle request) {
  (void)context;
  (void)request;
  ++((Strict*)self)->abandoned;
}

BH_PLUGIN_ENTRY(strict) {
  static const bh_method purge = {
      .size = sizeof purge,
      .name = "purge",
      .arguments = "{\"required\": [\"dry_run\"], \"additionalProperties\": false,"
                   "\"properties\": {\"dry_run\": {\"type\": \"boolean\"}}}"};
  static const bh_method optional = {
      .size = sizeof optional,
      .name = "optional",
      .arguments = "{\"type\": [\"object\", \"null\"], \"required\": [\"name\"]}"};
  static const bh_method numbers = {
      .size = sizeof numbers,
      .name = "numbers",
      .arguments = "{\"type\": \"object\", \"properties\": {"
                   "\"limit\": {\"type\": \"integer\", \"maximum\": 18446744073709551615},"
                   "\"level\": {\"enum\": [1, 2]}, \"ratio\": {\"type\": \"number\"},"
                   "\"either\": {\"anyOf\": [{\"type\": \"integer\"}, {\"type\": \"number\"}]}}}"};
  static const bh_method add = {
      .size = sizeof add, .name = "add", .takes = "{\"type\": \"integer\"}"};
  static const bh_method endless = {
      .size = sizeof endless, .name = "endless", .arguments = "{\"$ref\": \"#\"}"};
  static const bh_method* const methods[] = {&purge, &optional, &numbers, &add, &endless, NULL};
  static const bh_service service = {.size = sizeof service,
                                     .version = 1,
                                     .name = "strict",
                                     .serve = serve,
                                     .abandoned = abandoned,
                                     .methods = methods};
  static const bh_service* const provides[] = {&service, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = BH_ABI_VERSION,
                                   .id = "strict",
                                   .version = "1",
                                   .provides = provides,
                                   .create = create,
                                   .destroy = destroy,
                                   .config_schema =
                                       "{\"properties\": {\"calls\": {\"type\": \"integer\"}}}"};
  return &plugin;
}

/* What png.c and xml.c share: the manifest of a plugin whose one method converts one file to
 * another, and two planted bugs. A real parser's bugs cannot be had on demand, so these stand in
 * for them. */
#ifndef CONVERTER_PARSER_H
#define CONVERTER_PARSER_H

#include <bulkhead/plugin.h>

/* Gives the extension of what it has written, or null and the error. */
static const char* convert(int input, int output, bh_error* error);

/* A document sets one off with its comment. */
__attribute__((noinline)) static void planted_bug(const char* comment) {
  static volatile int* volatile nowhere;
  static volatile int rounds;
  if (strcmp(comment, "planted crash") == 0) {
    *nowhere = 1; /* NOLINT(*NullDereference) */
  }
  while (strcmp(comment, "planted loop") == 0) {
    rounds = 1;
  }
  (void)rounds;
}

/* It simply blocks: the pool gives an instance one call at a time. */
static void BH_CALL serve(void* self, const bh_context* context, const bh_request* request) {
  const bh_lent_file* const input = bh_file_or_null(bh_find(request->arguments, "input"));
  const bh_lent_file* const output = bh_file_or_null(bh_find(request->arguments, "output"));
  bh_error error = {BH_ERROR_UNSUPPORTED, 0, "its one method is `convert`", ""};
  const char* const extension =
      strcmp(request->method, "convert") == 0
          ? convert((int)input->descriptor, (int)output->descriptor, &error)
          : NULL;
  const bh_value reply = bh_string(extension);
  (void)self;
  extension ? context->reply(context, request->handle, &reply)
            : context->fail(context, request->handle, &error);
}

static const bh_plugin* parser_manifest(const char* id) {
  static const bh_method method = {
      .size = sizeof method,
      .name = "convert",
      .arguments = "{\"type\": \"object\", \"required\": [\"input\", \"output\"], \"properties\": "
                   "{\"input\": {\"type\": \"file\"}, \"output\": {\"type\": \"file\"}}}"};
  static const bh_method* const methods[] = {&method, NULL};
  static const bh_service service = {.size = sizeof service,
                                     .version = 1,
                                     .name = "format",
                                     .serve = serve,
                                     .flags = BH_SERVICE_TAKES_FILES,
                                     .methods = methods};
  static const bh_service* const services[] = {&service, NULL};
  static bh_plugin plugin = {.size = sizeof plugin,
                             .abi_version = BH_ABI_VERSION,
                             .version = "1.0.0",
                             .provides = services};
  plugin.id = id;
  return &plugin;
}

#endif

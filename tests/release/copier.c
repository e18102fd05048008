/* A plugin that takes files. `copy` copies one to another, `echo` replies with its arguments, and
 * `never` does not reply. `swarm` calls that 250 times. The other methods run in a job, and some of
 * them misbehave there. */
#include <bulkhead/ext/work.h>
#include <bulkhead/plugin.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  const bh_context* context;
  bh_handle request;
  char method[16];
} task;

void parse_header(volatile int* header) {
  *header = 1;
}

void read_tag(size_t size) {
  volatile char* tag = malloc(size);
  tag[size] = 1;
  free((char*)tag);
}

static void work(void* user, bh_job* job) {
  const task* const own = user;
  (void)job;
  if (strcmp(own->method, "crash") == 0) {
    parse_header(NULL);
  } else if (strcmp(own->method, "overflow") == 0) {
    read_tag(16);
  } else if (strcmp(own->method, "doze") == 0) {
    usleep(300000);
  }
  while (strcmp(own->method, "spin") == 0) {
  }
}

static void worked(void* user, const bh_error* error) {
  task* const own = user;
  (void)error;
  own->context->reply(own->context, own->request, NULL);
  free(own);
}

static void copy(const bh_context* context, const bh_request* request) {
  const bh_lent_file* const input = bh_file_or_null(bh_find(request->arguments, "input"));
  const bh_lent_file* const output = bh_file_or_null(bh_find(request->arguments, "output"));
  char bytes[4096];
  ssize_t count = 0;
  int64_t total = 0;
  while ((count = read((int)input->descriptor, bytes, sizeof bytes)) > 0) {
    total += write((int)output->descriptor, bytes, (size_t)count);
  }
  const bh_value reply = bh_integer(count < 0 ? -1 : total);
  context->reply(context, request->handle, &reply);
}

static void ignore(void* user, const bh_error* error, const bh_value* reply) {
  (void)user;
  (void)error;
  (void)reply;
}

static void serve(void* self, const bh_context* context, const bh_request* request) {
  (void)self;
  if (strcmp(request->method, "copy") == 0) {
    copy(context, request);
  } else if (strcmp(request->method, "echo") == 0) {
    context->reply(context, request->handle, request->arguments);
  } else if (strcmp(request->method, "swarm") == 0) {
    for (int count = 0; count < 250; ++count) {
      context->call(context, "copier", "never", NULL, BH_FOREVER, ignore, NULL, NULL);
    }
  } else if (strcmp(request->method, "never") != 0) {
    task* const own = calloc(1, sizeof *own);
    const bh_work_ext* const jobs = context->extension(context, BH_EXT_WORK);
    own->context = context;
    own->request = request->handle;
    strncpy(own->method, request->method, sizeof own->method - 1);
    if (jobs->run(context, 0, 0, work, worked, own, NULL) != BH_OK) {
      worked(own, NULL);
    }
  }
}

BH_PLUGIN_ENTRY(copier) {
  static const bh_method copying = {
      .size = sizeof copying,
      .name = "copy",
      .arguments = "{\"properties\": {\"input\": {\"type\": \"file\"}, \"output\": {\"type\": "
                   "\"file\"}}, \"required\": [\"input\", \"output\"]}",
      .reply = "{\"type\": \"integer\", \"minimum\": 1}"};
  static const bh_method* const methods[] = {&copying, NULL};
  static const bh_service service = {.size = sizeof service,
                                     .version = 1,
                                     .name = "copier",
                                     .serve = serve,
                                     .flags = BH_SERVICE_TAKES_FILES | BH_SERVICE_SHARED,
                                     .methods = methods};
  static const bh_service* const services[] = {&service, NULL};
  static const bh_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = 1,
                                   .id = "copier",
                                   .version = "1",
                                   .provides = services};
  return &plugin;
}

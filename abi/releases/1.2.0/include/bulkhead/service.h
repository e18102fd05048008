/* Services and events: how plugins and the host talk to each other.
 *
 * Both pass through the runtime as values. A provider that dies is therefore an error and never a
 * dangling pointer, and neither side can tell whether the other is in the same process. */
#ifndef BULKHEAD_SERVICE_H
#define BULKHEAD_SERVICE_H

#include "value.h"

typedef struct bh_context bh_context;

/* The name under which the host calls and publishes. No plugin can have it. */
#define BH_HOST_ID "@host"

/* Since 1.1. The `flags` of a bh_request, which say what its caller does. */
enum {
  /* The caller used ext/items.h, and takes items before the reply. */
  BH_REQUEST_TAKES_ITEMS = 1,
  /* The caller also sends items of its own. */
  BH_REQUEST_SENDS_ITEMS = 2
};

/* Since 1.2. The `caller_flags` of a bh_request, which say what the runtime knows of its caller. */
enum {
  /* It is in a sandbox. Give it nothing that its user has not granted it. */
  BH_CALLER_SANDBOXED = 1
};

/* A call, as its provider sees it. The struct is borrowed; `handle` lasts until it is answered. */
typedef struct bh_request {
  uint32_t size;
  uint32_t timeout_ms; /* how much longer the caller waits, or BH_FOREVER */
  bh_handle handle;    /* pass it to `reply` or `fail`, now or later */
  const char* caller;  /* a plugin's id in the config, or BH_HOST_ID */
  const char* service;
  const char* method;
  const bh_value* arguments; /* never a null pointer */

  /* Since 1.1. A plugin that also runs on 1.0 reads them only if `size` covers them. */
  uint32_t flags; /* BH_REQUEST_ flags */
  uint32_t reserved;

  /* Since 1.2, under the same rule. */
  uint64_t caller_flags; /* BH_CALLER_ flags */
  uint32_t version;      /* that of the bh_service which gets the call */
  uint32_t reserved2;
} bh_request;

/* `self` is what the plugin's `create` made. [loop thread] */
typedef void(BH_CALL* bh_request_fn)(void* self, const bh_context* context,
                                     const bh_request* request);

/* Since 1.1. The `flags` of a bh_service. */
enum {
  /* It agrees that others provide a service of this name too: see ext/providers.h. */
  BH_SERVICE_SHARED = 1,
  /* Some of its methods take items from their callers: see ext/items.h. */
  BH_SERVICE_TAKES_ITEMS = 2,
  /* Since 1.2. Its callers may lend it files: see lent_file.h. Otherwise such a call fails with
   * BH_ERROR_UNSUPPORTED, and does not reach it. */
  BH_SERVICE_TAKES_FILES = 4
};

/* Since 1.1. Describes one method, for people and programs that have not started the plugin. The
 * method gets only the arguments and items that fit: a misfit fails its call with
 * BH_ERROR_ARGUMENT.
 *
 * All but `name` may be null. A summary is one line. A schema is the text of a JSON Schema, and
 * "{}" allows anything. docs/guides/descriptions.md has the keywords and the limits. */
typedef struct bh_method {
  uint32_t size;
  uint32_t reserved;
  const char* name;
  const char* summary;
  const char* arguments; /* a schema. A call without arguments counts as one with an empty map */
  const char* reply;     /* a schema */
  const char* yields;    /* the schema of each item that it yields; null if it yields none */
  const char* takes;     /* likewise for the items that it takes. Implies BH_SERVICE_TAKES_ITEMS */

  /* Since 1.2. */
  const char* details; /* all that a caller should know, in up to 64 KiB and any number of lines */
  const char* annotations; /* the text of a JSON object, for tools. The runtime only passes it on */
} bh_method;

/* A service that a plugin or the host provides.
 *
 * Since 1.2 a call to "notes#2" asks for version 2 or later of the service "notes", and a plugin
 * may provide one name in several versions. A call goes to the lowest version that its address and
 * its caller's bh_need allow. In a bh_request, `service` is "notes" for the plugin's lowest
 * version, and "notes#2" and so on for later ones. */
typedef struct bh_service {
  uint32_t size;
  uint32_t version; /* from 1 */
  const char* name;

  /* Receives every call. Fail a method that you don't know with BH_ERROR_UNSUPPORTED. */
  bh_request_fn serve;

  /* May be null. Tells that nobody waits for an unanswered request any more: its caller cancelled,
   * timed out or stopped. The handle is already stale. [loop thread] */
  void(BH_CALL* abandoned)(void* self, const bh_context* context, bh_handle request);

  /* Since 1.1. */
  uint32_t flags; /* BH_SERVICE_ flags */
  uint32_t reserved;

  /* These describe the service, and may be null. A host's schemas are enforced too. */
  const char* summary;             /* one line */
  const bh_method* const* methods; /* a list that ends in null */
} bh_service;

enum {
  /* The plugin starts after the provider if there is one, and also runs without it. */
  BH_NEED_OPTIONAL = 1
};

/* A service that must be up before a plugin starts. */
typedef struct bh_need {
  uint32_t size;
  uint32_t flags;
  const char* service;
  uint32_t min_version;
  uint32_t max_version; /* 0: no upper bound */
} bh_need;

/* The runtime publishes {id, state} under this topic whenever a plugin's state changes. Topics that
 * begin with "bulkhead." are the runtime's alone. */
#define BH_TOPIC_PLUGIN "bulkhead.plugin"

/* And {id} under this one when an instance can make no more calls: after its `stop`, or a failure.
 * A provider then drops what it keeps for that caller. */
#define BH_TOPIC_ENDED "bulkhead.ended"

/* How many events wait for one subscription. When another comes, or those that wait are together
 * larger than BH_VALUE_MAX_SIZE, one is dropped: the oldest of the publisher who has the most
 * events in that queue. */
#define BH_EVENT_QUEUE_SIZE 1024u

/* While a plugin's calls are held, as in an upgrade, its events wait too. The next instance gets
 * them, or finds them counted in `missed`, when it subscribes to the same topic. Since 1.2. */
typedef struct bh_event {
  uint32_t size;
  uint32_t missed; /* events that this subscription dropped just before this one */
  const char* topic;
  const char* publisher; /* a plugin's id, BH_HOST_ID, or "" for the runtime */
  const bh_value* value;
} bh_event;

typedef void(BH_CALL* bh_event_fn)(void* user, const bh_event* event);

#endif

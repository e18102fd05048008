// Each method of the `sessions` service, with its description.
#include "session-cache/session_cache.hpp"

namespace bulkhead::sessions {
namespace {

constexpr const char* an_id = R"({
  "type": "object", "required": ["id"], "additionalProperties": false,
  "properties": {"id": {"type": "string", "minLength": 1, "maxLength": 250}}})";

constexpr const char* a_null = R"({"type": "null"})";

constexpr const char* a_page = R"({
  "type": "object", "required": ["complete", "counts", "sessions", "next"],
  "properties": {
    "complete": {"type": "boolean"},
    "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
    "sessions": {
      "type": "array",
      "items": {
        "type": "object", "required": ["id", "orphan"],
        "properties": {"id": {"type": "string"}, "orphan": {"type": "boolean"}}}},
    "next": {"type": ["string", "null"], "description": "Null on the last page."}}})";

constexpr const char* the_stats = R"({
  "type": "object", "required": ["loaded", "sessions", "complete", "problems", "summary"],
  "properties": {
    "loaded": {"type": "integer"},
    "corrupt": {"type": "integer"},
    "unsupported": {"type": "integer"},
    "unreadable": {"type": "integer"},
    "orphans": {"type": "integer"},
    "sessions": {"type": "integer"},
    "complete": {"type": "boolean"},
    "layout": {"enum": ["files", "single_file"]},
    "problems": {"type": "array", "items": {"type": "object"}},
    "summary": {"type": "string"}}})";

constexpr const char* what_was_pruned = R"({
  "type": "object", "required": ["dry_run", "pruned", "spared", "trash", "ids"],
  "properties": {
    "dry_run": {"type": "boolean"},
    "pruned": {"type": "integer"},
    "spared": {"type": "integer"},
    "trash": {"type": "string"},
    "ids": {"type": "array", "items": {"type": "string"}}}})";

} // namespace

bh::Methods<SessionCache> SessionCache::methods() {
  return {{.name = "put",
           .handler = &SessionCache::answer<put_action>,
           .summary = "Replaces a record atomically. One that would not load is refused.",
           .arguments = R"({
         "type": "object", "required": ["id", "record"], "additionalProperties": false,
         "properties": {
           "id": {"type": "string", "minLength": 1, "maxLength": 200},
           "record": {"description": "The whole document of its file."}},
         "examples": [
           {"id": "sample", "record": {"version": 7, "record": {"identity": {"createdAt": 1}}}}]})",
           .reply = a_null},
          {.name = "get",
           .handler = &SessionCache::answer<get_action>,
           .summary = "Gives the whole document of a record.",
           .arguments = an_id,
           .reply = "{}"},
          {.name = "list",
           .handler = &SessionCache::answer<list_action>,
           .summary = "Gives a page of summaries, newest first.",
           .arguments = R"({
         "type": "object", "additionalProperties": false,
         "properties": {
           "all": {"type": ["boolean", "null"], "default": false, "description": "With the orphans."},
           "limit": {"type": ["integer", "null"], "minimum": 1, "maximum": 1000, "default": 100},
           "cursor": {"type": ["string", "null"], "default": "",
                      "description": "The `next` of a page."},
           "wait": {"type": ["boolean", "null"], "default": false, "description": "For the load to end."}}})",
           .reply = a_page},
          {.name = "delete",
           .handler = &SessionCache::answer<delete_action>,
           .summary = "Removes a record for good, also a bad one.",
           .arguments = an_id,
           .reply = a_null},
          {.name = "stats",
           .handler = &SessionCache::answer<stats_action>,
           .summary = "Gives the plugin's details, as in the report.",
           .arguments = R"({
         "type": "object", "additionalProperties": false,
         "properties": {
           "wait": {"type": ["boolean", "null"], "default": false, "description": "For the load to end."}}})",
           .reply = the_stats},
          {.name = "prune",
           .handler = &SessionCache::answer<prune_action>,
           .summary = "Moves orphans to the trash.",
           .arguments = R"({
         "type": "object", "additionalProperties": false,
         "properties": {
           "dry_run": {"type": "boolean", "default": false},
           "force": {"type": "boolean", "default": false, "description": "With an empty store too."},
           "damaged": {"type": "boolean", "default": false,
                       "description": "Moves the corrupt records instead."}},
         "examples": [{"dry_run": true}, {"dry_run": true, "damaged": true}]})",
           .reply = what_was_pruned},
          {.name = "restore",
           .handler = &SessionCache::answer<restore_action>,
           .summary = "Brings records back from the trash.",
           .arguments = R"({
         "type": "object", "additionalProperties": false,
         "properties": {
           "ids": {"type": ["array", "null"], "minItems": 1, "items": {"type": "string"},
                   "description": "Leave it out to restore all."}}})",
           .reply = R"({
         "type": "object", "required": ["restored", "skipped", "ids"],
         "properties": {
           "restored": {"type": "integer"},
           "skipped": {"type": "integer"},
           "ids": {"type": "array", "items": {"type": "string"}}}})"}};
}

} // namespace bulkhead::sessions

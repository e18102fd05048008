// Each method of the `credentials` service, with its description.
#include "service.hpp"

namespace bulkhead::credentials {
namespace {

constexpr const char* an_empty_map = R"({"type": "object", "maxProperties": 0})";

constexpr const char* a_name = R"({
  "type": "object", "required": ["name"],
  "properties": {"name": {"type": "string", "description": "Of a ref or a record."}},
  "examples": [{"name": "EXAMPLE_KEY"}]})";

constexpr const char* a_name_and_value = R"({
  "type": "object", "required": ["name", "value"],
  "properties": {
    "name": {"type": "string", "description": "Of a ref or a record."},
    "value": {"type": ["string", "object"], "description": "A string for a ref."}},
  "examples": [{"name": "EXAMPLE_KEY", "value": "example-secret"}]})";

} // namespace

bh::Methods<Service> Service::methods() {
  return {{.name = "create",
           .handler = &Service::create,
           .summary = "Stores a value unless there is one, and gives the one that counts.",
           .arguments = a_name_and_value,
           .reply = R"({
         "type": "object", "required": ["value", "created"],
         "properties": {"value": {"type": ["string", "object"]}, "created": {"type": "boolean"}}})"},
          {.name = "get",
           .handler = &Service::get,
           .summary = "Gives a credential, or fails with not_found.",
           .arguments = a_name,
           .reply = R"({
         "type": "object", "required": ["value", "source"],
         "properties": {
           "value": {"type": ["string", "object"]},
           "source": {"enum": ["file", "environment"]}}})"},
          {.name = "list",
           .handler = &Service::list,
           .summary = "Gives the names in the file that the caller may read, sorted.",
           .arguments = an_empty_map,
           .reply = R"({
         "type": "object", "required": ["refs", "records"],
         "properties": {
           "refs": {"type": "array", "items": {"type": "string"}},
           "records": {"type": "array", "items": {"type": "string"}}}})"},
          {.name = "set",
           .handler = &Service::set,
           .summary = "Stores a value.",
           .arguments = a_name_and_value,
           .reply = an_empty_map},
          {.name = "unset",
           .handler = &Service::unset,
           .summary = "Removes a credential, if the file has it.",
           .arguments = a_name,
           .reply = R"({
         "type": "object", "required": ["removed"],
         "properties": {"removed": {"type": "boolean"}}})"},
          {.name = "compare_and_set",
           .handler = &Service::compare_and_set,
           .summary = "Stores a value if the present one is as expected, or fails with conflict.",
           .arguments = R"({
         "type": "object", "required": ["name", "expected", "value"],
         "properties": {
           "name": {"type": "string"},
           "expected": {"type": ["string", "object", "null"], "description": "Null for absent."},
           "value": {"type": ["string", "object", "null"], "description": "Null removes it."}},
         "examples": [{"name": "EXAMPLE_KEY", "expected": null, "value": null}]})",
           .reply = an_empty_map},
          {.name = "flatten",
           .handler = &Service::flatten,
           .summary = "Rewrites a file that has only refs in the older, flat form.",
           .arguments = an_empty_map,
           .reply = an_empty_map},
          {.name = "begin_update",
           .handler = &Service::begin_update,
           .summary = "Takes the lock and gives the present value, for a refresh of a token.",
           .arguments = R"({
         "type": "object", "required": ["name"],
         "properties": {
           "name": {"type": "string"},
           "hold_ms": {"type": ["integer", "null"], "minimum": 1, "maximum": 4294967294, "default": 20000,
                       "description": "The lock is released after this long."}},
         "examples": [{"name": "EXAMPLE_KEY", "hold_ms": 1}]})",
           .reply = R"({
         "type": "object", "required": ["update", "value"],
         "properties": {
           "update": {"type": "integer"},
           "value": {"type": ["string", "object", "null"]}}})"},
          {.name = "commit_update",
           .handler = &Service::commit_update,
           .summary = "Stores the new value of an update, and releases the lock.",
           .arguments = R"({
         "type": "object", "required": ["update", "value"],
         "properties": {
           "update": {"type": "integer", "description": "From begin_update."},
           "value": {"type": ["string", "object", "null"], "description": "Null removes it."}}})",
           .reply = an_empty_map},
          {.name = "cancel_update",
           .handler = &Service::cancel_update,
           .summary = "Ends an update without a change.",
           .arguments = R"({
         "type": "object", "required": ["update"],
         "properties": {"update": {"type": "integer", "description": "From begin_update."}}})",
           .reply = an_empty_map}};
}

} // namespace bulkhead::credentials

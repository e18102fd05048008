/* The strict YAML reader that the runtime uses for its own config. */
#ifndef BULKHEAD_EXT_YAML_H
#define BULKHEAD_EXT_YAML_H

#include "../context.h"

#define BH_EXT_YAML "yaml/1"

/* The most bytes that `parse` takes. It also limits nesting to 64 levels, and the nodes to 500,000
 * with every alias expanded. Past any of them, BH_ERROR_TOO_LARGE. */
#define BH_YAML_MAX_SIZE (4u * 1024u * 1024u)

typedef struct bh_yaml_ext {
  uint32_t size;

  /* Reads one document by YAML 1.2's core schema, from UTF-8 or UTF-16. An empty one is null. A key
   * is the text as written, and an unquoted `<<` merges other maps into the map that has it. A
   * duplicate key, an unknown tag, a second document or an integer that would be rounded, as in
   * bh_value_from_json, is BH_ERROR_CORRUPT. The reason reads
   * "<name>:<line>:<column>: <cause>", and quotes none of the input.
   *
   * `places` may be null. It receives a tree in the shape of the value, in which each node is the
   * list [line, column, children...]. A list has a child for each item, and a map two for each
   * member: key, then value. Both numbers count from 1, the column in bytes of UTF-8. A member
   * whose value is null has it at its key.
   *
   * Free both with `value_free`. [any thread] */
  bh_status(BH_CALL* parse)(const void* bytes, uint64_t size, const char* name, bh_value** value,
                            bh_value** places, bh_error* error);
} bh_yaml_ext;

#endif

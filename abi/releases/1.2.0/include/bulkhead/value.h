/* bh_value: the one type of config, arguments, replies and events.
 *
 * A value only points at its contents, so it is built on the stack:
 *
 *   const bh_member members[] = {{bh_string("name"), bh_string("Ada")},
 *                                {bh_string("age"), bh_integer(36)}};
 *   const bh_value person = bh_map(members, 2);
 *
 * The runtime copies what it is given. In a value that comes from the runtime, every string and key
 * is followed by a NUL that `size` does not count.
 *
 * The inline functions are conveniences: they fill and read the struct, and do nothing else. */
#ifndef BULKHEAD_VALUE_H
#define BULKHEAD_VALUE_H

#include <stddef.h>
#include <string.h>

#include "lent_file.h"
#include "status.h"

/* A value past either limit is refused with BH_ERROR_TOO_LARGE. Its size counts 16 bytes for each
 * value and key in it, plus the contents of strings and bytes. */
#define BH_VALUE_MAX_DEPTH 256u
#define BH_VALUE_MAX_SIZE (64u * 1024u * 1024u)

typedef uint32_t bh_type;

enum {
  BH_NULL = 0,
  BH_BOOL = 1,
  BH_INTEGER = 2,
  BH_DOUBLE = 3,
  BH_STRING = 4,
  BH_BYTES = 5,
  BH_LIST = 6,
  BH_MAP = 7,
  BH_LENT_FILE = 8 /* since 1.2, and only in the arguments or the reply of a call */
};

typedef struct bh_member bh_member;

/* 16 bytes on every platform. All zero is null, and so is a null `const bh_value*`. */
typedef struct bh_value {
  bh_type type;
  uint32_t size; /* bytes of a string or of bytes, items of a list, members of a map */
  union {
    int64_t integer; /* also a bool, as 0 or 1 */
    double real;
    const char* string;
    const uint8_t* bytes; /* also the address of a bh_lent_file */
    const struct bh_value* items;
    const bh_member* members;
  } as;
} bh_value;

/* Keys are strings. A map keeps its order. If a key repeats, the first one counts. */
struct bh_member {
  bh_value key;
  bh_value value;
};

/* On failure `value` is a null value, never a null pointer. */
typedef void(BH_CALL* bh_value_fn)(void* user, const bh_error* error, const bh_value* value);

/* Flags for writing JSON. */
enum {
  BH_JSON_COMPACT = 0,
  BH_JSON_INDENT = 1,
  /* Since 1.2. For JSON that is only shown: a byte of a string that is not text becomes an escape
   * such as \xE9, and is no error. Keys stay distinct. */
  BH_JSON_ESCAPE_STRAY_BYTES = 2
};

/* Building. */

static inline bh_value bh_typed(bh_type type, size_t size) {
  bh_value value;
  value.type = type;
  value.size = size > UINT32_MAX ? UINT32_MAX : (uint32_t)size; /* too large either way */
  value.as.integer = 0;
  return value;
}

static inline bh_value bh_null(void) {
  return bh_typed(BH_NULL, 0);
}

static inline bh_value bh_bool(int truth) {
  bh_value value = bh_typed(BH_BOOL, 0);
  value.as.integer = truth != 0;
  return value;
}

static inline bh_value bh_integer(int64_t integer) {
  bh_value value = bh_typed(BH_INTEGER, 0);
  value.as.integer = integer;
  return value;
}

static inline bh_value bh_double(double real) {
  bh_value value = bh_typed(BH_DOUBLE, 0);
  value.as.real = real;
  return value;
}

static inline bh_value bh_sized_string(const char* string, size_t size) {
  bh_value value = bh_typed(BH_STRING, size);
  value.as.string = string;
  return value;
}

static inline bh_value bh_string(const char* string) {
  return string ? bh_sized_string(string, strlen(string)) : bh_null();
}

static inline bh_value bh_bytes(const void* bytes, size_t size) {
  bh_value value = bh_typed(BH_BYTES, size);
  value.as.bytes = (const uint8_t*)bytes;
  return value;
}

static inline bh_value bh_list(const bh_value* items, size_t count) {
  bh_value value = bh_typed(BH_LIST, count);
  value.as.items = items;
  return value;
}

static inline bh_value bh_map(const bh_member* members, size_t count) {
  bh_value value = bh_typed(BH_MAP, count);
  value.as.members = members;
  return value;
}

/* Since 1.2. `file` must outlive the value. */
static inline bh_value bh_lend(const bh_lent_file* file) {
  bh_value value = bh_typed(BH_LENT_FILE, 0);
  value.as.bytes = (const uint8_t*)file;
  return value;
}

/* Reading. Each takes a null pointer or a value of another type, so they can be nested:
 *
 *   int64_t port = bh_integer_or(bh_find(bh_find(config, "listen"), "port"), 8080); */

static inline const bh_value* bh_find(const bh_value* map, const char* key) {
  const size_t size = strlen(key);
  for (uint32_t index = 0; map && map->type == BH_MAP && index < map->size; ++index) {
    const bh_member* member = &map->as.members[index];
    if (member->key.size == size && (size == 0 || memcmp(member->key.as.string, key, size) == 0)) {
      return &member->value;
    }
  }
  return NULL;
}

static inline int bh_bool_or(const bh_value* value, int otherwise) {
  return value && value->type == BH_BOOL ? value->as.integer != 0 : otherwise;
}

static inline int64_t bh_integer_or(const bh_value* value, int64_t otherwise) {
  return value && value->type == BH_INTEGER ? value->as.integer : otherwise;
}

static inline double bh_double_or(const bh_value* value, double otherwise) {
  if (value && value->type == BH_INTEGER) {
    return (double)value->as.integer;
  }
  return value && value->type == BH_DOUBLE ? value->as.real : otherwise;
}

static inline const bh_lent_file* bh_file_or_null(const bh_value* value) {
  const void* const file = value && value->type == BH_LENT_FILE ? value->as.bytes : NULL;
  return (const bh_lent_file*)file;
}

/* For values that come from the runtime: only their strings are sure to end in NUL. */
static inline const char* bh_string_or(const bh_value* value, const char* otherwise) {
  return value && value->type == BH_STRING ? value->as.string : otherwise;
}

#endif

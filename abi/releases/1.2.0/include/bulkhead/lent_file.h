/* bh_lent_file: an open file as a part of a call's arguments or reply. Since 1.2.
 *
 *   const bh_lent_file input = bh_file_to_lend(descriptor, BH_LEND_READ);
 *   const bh_member members[] = {{bh_string("input"), bh_lend(&input)}};
 *
 * The runtime makes a descriptor of its own before `call` or `reply` returns, so the lender may
 * close its one at once. The receiver gets a descriptor that allows only what was lent. It counts
 * against the receiver's quota, and the runtime closes it: a file in arguments when the call and
 * the jobs that its `serve` began have ended, and a file in a reply when `done` returns.
 *
 * Only a service with BH_SERVICE_TAKES_FILES gets files. ext/lending.h connects them with ext/fs.h
 * and with workers, and docs/guides/lending.md has the rest. */
#ifndef BULKHEAD_LENT_FILE_H
#define BULKHEAD_LENT_FILE_H

#include <stddef.h>

#include "base.h"

/* How many files one value may have. Past it, BH_ERROR_TOO_LARGE. */
#define BH_VALUE_MAX_FILES 16u

/* What the receiver may do with it: one or both. The lender's descriptor must allow as much. */
enum { BH_LEND_READ = 1, BH_LEND_WRITE = 2 };

/* A `position`: wherever the lender's descriptor stands. */
#define BH_LENDERS_POSITION (-1)

typedef struct bh_lent_file bh_lent_file;

/* A regular file, a pipe, or a device such as /dev/null. */
struct bh_lent_file {
  uint32_t size;
  uint32_t access;    /* BH_LEND_ flags */
  int64_t descriptor; /* on Windows a HANDLE. A receiver must not close it */

  /* Where the receiver begins, in a regular file. It has a position of its own, unless the runtime
   * cannot open the file again. Then it shares the lender's. */
  int64_t position;

  /* A receiver calls `retain` to keep the file open past its call, and `release` once for each
   * `retain`. `value_copy` and `value_free` do the same. What a plugin still keeps after its
   * `destroy` is closed. Pass the pointer that you received, never a copy of the struct. A lender
   * leaves both null. [any thread] */
  void(BH_CALL* retain)(const bh_lent_file* file);
  void(BH_CALL* release)(const bh_lent_file* file);
};

/* Describes a descriptor to lend, from its present position. The descriptor stays yours: keep it
 * open until `call` or `reply` has returned. */
static inline bh_lent_file bh_file_to_lend(int64_t descriptor, uint32_t access) {
  const bh_lent_file file = {sizeof(bh_lent_file), access, descriptor,
                             BH_LENDERS_POSITION,  NULL,   NULL};
  return file;
}

#endif

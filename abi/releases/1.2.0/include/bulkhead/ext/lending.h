/* Between the files of lent_file.h and those of fs.h. Since 1.2. */
#ifndef BULKHEAD_EXT_LENDING_H
#define BULKHEAD_EXT_LENDING_H

#include "../context.h"

#define BH_EXT_LENDING "lending/1"

typedef struct bh_lending_ext {
  uint32_t size;

  /* Fills in `lent` for bh_lend, from a file that `open` of fs.h gave. Use `lent` before `file` is
   * released. Fails with BH_ERROR_STALE for a file that has been released. `access` is checked by
   * the call or the reply. [loop thread] */
  bh_status(BH_CALL* lend)(const bh_context* context, bh_handle file, uint32_t access,
                           bh_lent_file* lent);

  /* Makes a file of fs.h from one that was lent to the caller: for `read` and `write`, or as a
   * worker's stdin or stdout, by BH_CHILD_RESOURCE. It outlasts the call, and is charged one more
   * descriptor until it is released. Refused with BH_ERROR_QUOTA if none is free. [loop thread] */
  bh_status(BH_CALL* open)(const bh_context* context, const bh_lent_file* lent, bh_handle* file);
} bh_lending_ext;

#endif

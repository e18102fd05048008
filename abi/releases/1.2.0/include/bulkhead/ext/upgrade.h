/* What an instance gets from the one that it replaces in an upgrade, or when `isolation: auto`
 * moves it to a helper. Since 1.1.
 *
 * Listening sockets need no code: a `listen` with the same address, begun before the start is
 * answered or within a second after, gives the old instance's socket, with the clients that wait on
 * it. So does a `bind` of datagram.h to a path or a port other than 0. From just before `save`, the
 * old instance gets nothing more on these. Up to 64 are handed over. Connections are not. */
#ifndef BULKHEAD_EXT_UPGRADE_H
#define BULKHEAD_EXT_UPGRADE_H

#include "../context.h"

#define BH_EXT_UPGRADE "upgrade/1"

typedef struct bh_upgrade_ext {
  uint32_t size;

  /* What the old instance's `save` replied, or a null pointer if this start is neither. It lasts
   * from `create` until the start is answered. It may come from an older or a newer version, and
   * after a failed upgrade the old version gets it back. Fail the start if you cannot read it.
   * [loop thread] */
  const bh_value*(BH_CALL* state)(const bh_context* context);
} bh_upgrade_ext;

#endif

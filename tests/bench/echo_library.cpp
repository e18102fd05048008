// The echo plugin as a library, which a helper can load.
#include "support/echo.hpp"

BH_PLUGIN_ENTRY(echo) {
  return bulkhead::test::echo_plugin();
}

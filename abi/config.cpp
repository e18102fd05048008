// config.h
#include <bulkhead/config.h>

#include "host_edge.hpp"
#include "layer_arguments.hpp"

using namespace bulkhead;
using namespace bulkhead::abi;

bh_status BH_CALL bh_runtime_configure_layers(bh_runtime* runtime,
                                              const bh_config_layer* const* layers,
                                              bh_error* error) {
  return on_loop_thread(runtime, error, [&]() -> Result<void> {
    return runtime->configure_layers(*read_layer_list(layers));
  });
}

bh_status BH_CALL bh_runtime_plan(bh_runtime* runtime, bh_error* error) {
  return on_loop_thread(runtime, error, [&] { return runtime->start(Runtime::Purpose::plan); });
}

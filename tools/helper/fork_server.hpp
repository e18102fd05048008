// What a pool's template does once it has loaded the library: it forks an instance whenever the
// host asks, and says how each has ended. It runs no loop, since each page that it touches between
// two forks has to be copied.
#pragma once

#include <functional>

#include "isolation/ring.hpp"
#include "isolation/wire.hpp"
#include "os/doorbell.hpp"
#include "os/forking.hpp"

namespace bulkhead::helper {

enum class ForkServerEnd : std::uint8_t { dismissed, is_instance };

// `others` gets the frames that are not about instances. In an instance, `doorbell` is of no more
// use.
ForkServerEnd serve_forks(os::Forker& forker, os::Doorbell& doorbell, RingReader ring,
                          FrameReader& frames, const std::function<void(const Frame&)>& others);

} // namespace bulkhead::helper

#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace bulkhead::os::broker {

// The ancillary data of a plugin's `sendmsg`, as the broker may send it: with `translate` applied
// to each descriptor, and with the broker's own credentials. Throws Failure for data that is
// malformed or could send the datagram elsewhere, as a source route does.
std::string checked_control_messages(std::string_view given,
                                     const std::function<int(int)>& translate);

} // namespace bulkhead::os::broker

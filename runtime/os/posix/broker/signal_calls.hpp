// Signals among a plugin's processes, on a kernel whose Landlock does not confine them. A target
// must descend from the warden.
#pragma once

#include "os/posix/broker/call.hpp"
#include "sandbox/denial.hpp"

namespace bulkhead::os::broker {

// kill, tkill, tgkill, rt_sigqueueinfo and rt_tgsigqueueinfo.
Answer send_signal(Call& call, const ReportDenial& report);

} // namespace bulkhead::os::broker

// Bulkhead for C++20: a header-only wrapper of the C ABI, across which it lets no exception pass.
// A plugin that uses it still links to nothing of Bulkhead's. docs/guides/cpp.md is its guide.
//
// This header gathers all of cpp/ but testing.hpp, report_view.hpp and report_names.hpp. Each
// header there can also be included alone.
#ifndef BULKHEAD_BULKHEAD_HPP
#define BULKHEAD_BULKHEAD_HPP

#include "cpp/context.hpp"
#include "cpp/control.hpp"
#include "cpp/conversion.hpp"
#include "cpp/data.hpp"
#include "cpp/datagram.hpp"
#include "cpp/description.hpp"
#include "cpp/fs.hpp"
#include "cpp/fs_job.hpp"
#include "cpp/host.hpp"
#include "cpp/items.hpp"
#include "cpp/lending.hpp"
#include "cpp/lock.hpp"
#include "cpp/methods.hpp"
#include "cpp/monitor.hpp"
#include "cpp/net.hpp"
#include "cpp/operation.hpp"
#include "cpp/plugin.hpp"
#include "cpp/poll.hpp"
#include "cpp/providers.hpp"
#include "cpp/quota.hpp"
#include "cpp/request.hpp"
#include "cpp/result.hpp"
#include "cpp/settings.hpp"
#include "cpp/signature.hpp"
#include "cpp/spawn.hpp"
#include "cpp/stream.hpp"
#include "cpp/task.hpp"
#include "cpp/turns.hpp"
#include "cpp/unix.hpp"
#include "cpp/upgrade.hpp"
#include "cpp/value.hpp"
#include "cpp/work.hpp"
#include "cpp/yaml.hpp"

#endif

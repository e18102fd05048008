// The table of each extension. ext/ has one file for each.
#pragma once

#include <bulkhead/ext/data.h>
#include <bulkhead/ext/datagram.h>
#include <bulkhead/ext/description.h>
#include <bulkhead/ext/fs.h>
#include <bulkhead/ext/fs_job.h>
#include <bulkhead/ext/items.h>
#include <bulkhead/ext/lending.h>
#include <bulkhead/ext/lock.h>
#include <bulkhead/ext/monitor.h>
#include <bulkhead/ext/net.h>
#include <bulkhead/ext/poll.h>
#include <bulkhead/ext/providers.h>
#include <bulkhead/ext/quota.h>
#include <bulkhead/ext/report.h>
#include <bulkhead/ext/spawn.h>
#include <bulkhead/ext/stream.h>
#include <bulkhead/ext/timer.h>
#include <bulkhead/ext/unix.h>
#include <bulkhead/ext/upgrade.h>
#include <bulkhead/ext/work.h>
#include <bulkhead/ext/yaml.h>

#include "edge.hpp"

namespace bulkhead::abi {

extern const bh_data_ext data_extension;
extern const bh_datagram_ext datagram_extension;
extern const bh_description_ext description_extension;
extern const bh_fs_ext fs_extension;
extern const bh_fs_job_ext fs_job_extension;
extern const bh_items_ext items_extension;
extern const bh_lending_ext lending_extension;
extern const bh_lock_ext lock_extension;
extern const bh_monitor_ext monitor_extension;
extern const bh_net_ext net_extension;
extern const bh_poll_ext poll_extension;
extern const bh_providers_ext providers_extension;
extern const bh_quota_ext quota_extension;
extern const bh_report_ext report_extension;
extern const bh_spawn_ext spawn_extension;
extern const bh_stream_ext stream_extension;
extern const bh_timer_ext timer_extension;
extern const bh_unix_ext unix_extension;
extern const bh_upgrade_ext upgrade_extension;
extern const bh_work_ext work_extension;
extern const bh_yaml_ext yaml_extension;

} // namespace bulkhead::abi

#include "extensions.hpp"

namespace bulkhead::abi {

const void* find_extension(const Compartment& asker, std::string_view id) {
  static constexpr std::pair<std::string_view, const void*> extensions[] = {
      {BH_EXT_FS, &fs_extension},
      {BH_EXT_FS_JOB, &fs_job_extension},
      {BH_EXT_LOCK, &lock_extension},
      {BH_EXT_QUOTA, &quota_extension},
      {BH_EXT_REPORT, &report_extension},
      {BH_EXT_TIMER, &timer_extension},
      {BH_EXT_WORK, &work_extension},
      {BH_EXT_YAML, &yaml_extension},
      {BH_EXT_NET, &net_extension},
      {BH_EXT_POLL, &poll_extension},
      {BH_EXT_SPAWN, &spawn_extension},
      {BH_EXT_STREAM, &stream_extension},
      {BH_EXT_MONITOR, &monitor_extension},
      {BH_EXT_DATA, &data_extension},
      {BH_EXT_DATAGRAM, &datagram_extension},
      {BH_EXT_UNIX, &unix_extension},
      {BH_EXT_ITEMS, &items_extension},
      {BH_EXT_PROVIDERS, &providers_extension},
      {BH_EXT_UPGRADE, &upgrade_extension},
      {BH_EXT_LENDING, &lending_extension},
      {BH_EXT_DESCRIPTION, &description_extension},
  };
  for (const auto& [its_id, table] : extensions) {
    if (its_id == id) {
      return table;
    }
  }
  return asker.shared().host_extensions.find(id, asker.id());
}

} // namespace bulkhead::abi

// Stores a runtime's report in its home, through the lifeboat. stored_files.hpp has the layout.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "flight/recorder.hpp"
#include "lock/marker.hpp"
#include "loop/lifeboat.hpp"
#include "report/storing/load.hpp"

namespace bulkhead {

class ReportStore : Pinned {
public:
  // `failed` is called for a write that fails, unless the one before it failed too. [lifeboat]
  ReportStore(Lifeboat& lifeboat, const std::string& home, std::function<void(Error)> failed);

  // Waits until the last report is stored. From then on it no longer reads as running.
  ~ReportStore();

  // The same without waiting, for a disk that may hang. Nothing may be stored afterwards, and the
  // lifeboat must have drained before this is destroyed.
  void close();

  // Before any plugin's code runs: gives the recorder its file, and looks at the boot before.
  PreviousDeath begin_boot(FlightRecorder& recorder);

  // Returns at once. A report that is still waiting its turn is dropped for this one. [any thread]
  void store(Value report);

  // Stores the last report again if that had failed, or if its files are gone.
  void repair();

private:
  void write_pending();
  void remove_own_files();
  Result<> register_instance();
  Result<> write(const std::string& path, std::string_view content);

  Lifeboat& lifeboat_;
  const StoredFiles files_;
  std::function<void(Error)> failed_;
  bool closed_ = false;

  std::mutex mutex_; // guards these two
  std::optional<Value> pending_;
  bool write_is_posted_ = false;

  // Only the lifeboat uses these.
  std::string stem_;
  std::optional<lock::Marker> live_;
  std::string json_;
  bool is_good_ = false; // `json_` is of a host that was ready when it stopped
  bool failing_ = false;
};

} // namespace bulkhead

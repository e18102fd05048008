// The log of `boot`: each line has a time, and none waits for a full stderr.
#pragma once

#include <bulkhead/context.h>

#include <string>
#include <string_view>

#include "background_writer.hpp"

namespace bulkhead::cli {

enum class LogFormat { text, json };

// "debug", "info", "warning" or "error"
const char* log_level_name(bh_log_level level);

class DaemonLog {
public:
  explicit DaemonLog(LogFormat format);

  // `source` is empty for the runtime and the command. [any thread]
  void write(bh_log_level level, std::string_view source, std::string_view message) const;

  // Gives stderr a second to take what is left.
  void flush() const;

private:
  LogFormat format_;
  BackgroundWriter writer_;
};

} // namespace bulkhead::cli

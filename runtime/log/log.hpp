// Passes messages to the host's log function, with every known secret replaced by `[secret]`. Any
// thread may call any of it.
//
// An *author* is the plugin whose own words a text is. Without one, the text is the runtime's, and
// no plugin can hide any of it: see secrets.hpp.
#pragma once

#include <bulkhead/context.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/host_link.hpp"
#include "base/pinned.hpp"
#include "base/result.hpp"
#include "log/secrets.hpp"

namespace bulkhead {

class Log : Pinned {
public:
  using Sink = std::function<void(bh_log_level level, const char* source, const char* message)>;

  Log(Sink sink, bh_log_level level, HostLink* host_link = nullptr)
      : host_link_(host_link), sink_(std::move(sink)), level_(level) {}

  [[nodiscard]] bh_log_level level() const { return level_; }
  void set_level(bh_log_level level) { level_ = level; }

  // One source's level, which wins over the general one in both directions. 0 takes it away.
  void set_level_of(const std::string& source, bh_log_level level);

  // The level that is in force for this source.
  [[nodiscard]] bh_log_level level_of(const std::string& source) const;
  [[nodiscard]] bool wants(bh_log_level level, const std::string& source) const {
    return level >= level_of(source);
  }

  // The words of `source` itself, or with "" the runtime's. They are cut at 64 KiB. If there is no
  // memory to redact the message, the sink gets a fixed line that says so.
  void write(bh_log_level level, const std::string& source, std::string_view message) noexcept;

  // What the runtime says of a plugin, at that plugin's level. It reaches the sink as the
  // runtime's, so that the plugin cannot imitate it.
  void write_about(bh_log_level level, const std::string& plugin,
                   std::string_view message) noexcept;

  // The sink is not called again.
  void mute();

  // Hides it in the words of `author`, or without one everywhere.
  Result<void> conceal(std::string_view secret, std::string_view author = {});

  [[nodiscard]] std::string redact(std::string_view text, std::string_view author = {}) const {
    return secrets_.hide(author, text);
  }
  [[nodiscard]] Error redact(Error error, std::string_view author = {}) const;

  // Every string, key and run of bytes in the value.
  [[nodiscard]] Value redact_value(View value, std::string_view author = {}) const;

  // How many bytes at the end of the text could be the beginning of a secret that goes on.
  [[nodiscard]] std::size_t unfinished_secret(std::string_view text) const {
    return secrets_.unfinished(text);
  }

  [[nodiscard]] const Secrets& secrets() const { return secrets_; }

private:
  void pass_on(bh_log_level level, const std::string& source, std::string_view subject,
               std::string_view message) noexcept;

  HostLink* host_link_;

  std::mutex sink_mutex_;
  Sink sink_;
  std::atomic<bh_log_level> level_;

  mutable std::mutex own_levels_mutex_;
  std::map<std::string, bh_log_level> own_levels_;
  std::atomic<bool> has_own_levels_ = false; // spares most hosts the lock

  Secrets secrets_;
};

} // namespace bulkhead

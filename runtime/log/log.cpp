#include "log/log.hpp"

#include <bulkhead/service.h>
#include <fmt/format.h>

#include <algorithm>

#include "text/unicode.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t longest_log_message = std::size_t{64} * 1024;

// Read beyond that, so that a secret which the cut would split is recognised.
constexpr std::size_t read_beyond_the_cut = 256;

} // namespace

void Log::set_level_of(const std::string& source, bh_log_level level) {
  const std::lock_guard lock(own_levels_mutex_);
  if (level == 0) {
    own_levels_.erase(source);
  } else {
    own_levels_[source] = level;
  }
  has_own_levels_ = !own_levels_.empty();
}

bh_log_level Log::level_of(const std::string& source) const {
  if (!has_own_levels_) {
    return level_;
  }
  const std::lock_guard lock(own_levels_mutex_);
  const auto found = own_levels_.find(source);
  return found != own_levels_.end() ? found->second : level_.load();
}

void Log::write(bh_log_level level, const std::string& source, std::string_view message) noexcept {
  if (wants(level, source)) {
    pass_on(level, source, "", message);
  }
}

void Log::write_about(bh_log_level level, const std::string& plugin,
                      std::string_view message) noexcept {
  if (plugin.empty() || plugin == BH_HOST_ID) {
    write(level, plugin, message);
  } else if (wants(level, plugin)) {
    pass_on(level, {}, plugin, message);
  }
}

void Log::pass_on(bh_log_level level, const std::string& source, std::string_view subject,
                  std::string_view message) noexcept {
  std::string clean;
  const char* line = "a message was lost, since memory is short";
  try {
    const std::string_view read = cut_to_bytes(message, longest_log_message + read_beyond_the_cut);
    clean = redact(read, source);
    if (message.size() > longest_log_message) {
      // Where secrets have made it shorter, the end of what was read would still show.
      const std::size_t margin = read.size() < message.size() ? read_beyond_the_cut / 2 : 0;
      const std::size_t kept = clean.size() - std::min(clean.size(), margin);
      // The note is within the limit, or the host would cut a helper's message again.
      const std::string note = fmt::format("... (cut; it had {} bytes)", message.size());
      clean = std::string(cut_to_bytes(clean, std::min(kept, longest_log_message - note.size()))) +
              note;
    }
    if (!subject.empty()) {
      clean = fmt::format("plugin {}: {}", subject, clean);
    }
    line = clean.c_str();
  } catch (const std::exception&) { // the message may hold a secret, so none of it is passed on
  }
  const std::lock_guard lock(sink_mutex_);
  try {
    if (sink_) {
      sink_(level, source.c_str(), line);
    }
  } catch (...) {
    // The host's log threw. There is nowhere left to say so.
  }
}

void Log::mute() {
  const std::lock_guard lock(sink_mutex_);
  sink_ = nullptr;
}

Result<void> Log::conceal(std::string_view secret, std::string_view author) {
  Result<void> added = secrets_.add(author, secret);
  if (added && host_link_ != nullptr) {
    host_link_->conceal(secret);
  }
  return added;
}

Error Log::redact(Error error, std::string_view author) const {
  error.reason = redact(error.reason, author);
  error.fix = redact(error.fix, author);
  return error;
}

Value Log::redact_value(View value, std::string_view author) const {
  if (value.is(BH_STRING)) {
    return redact(value.string(), author);
  }
  if (value.is(BH_BYTES)) {
    return Value::from_bytes(redact(value.bytes(), author));
  }
  if (value.size() == 0) {
    return value;
  }
  Value clean;
  for (const View item : value.items()) {
    clean.push(redact_value(item, author));
  }
  for (const bh_member& member : value.members()) {
    clean.add(redact(View(member.key).string(), author), redact_value(member.value, author));
  }
  return clean;
}

} // namespace bulkhead

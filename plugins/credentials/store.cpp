#include "store.hpp"

#include <bulkhead/cpp/yaml.hpp>
#include <fmt/format.h>

#include <filesystem>

#include "details.hpp"
#include "editor.hpp"

namespace bulkhead::credentials {
namespace {

constexpr std::string_view opt_in = "set `allow_exposed: true` (for a command, --allow-exposed)";

// Longer than the grace for an empty marker, which is not worth a warning.
constexpr std::uint32_t long_wait_ms = 1500;

constexpr int most_write_attempts = 5;

Error exposure(const std::string& path) {
  constexpr bool has_modes = std::filesystem::path::preferred_separator == '/';
  const std::string repair =
      has_modes ? fmt::format("run: chmod 600 '{}'", path)
                : "run `bulkhead doctor --fix`, or take the others off its access list";
  return {BH_ERROR_DENIED, path + " is open to other users",
          fmt::format("if its mount is read-only or ignores permissions, {}; otherwise {}", opt_in,
                      repair)};
}

} // namespace

Task<> Store::refresh() {
  const Result<bh::Snapshot> file = co_await locks_.read(path_, BH_YAML_MAX_SIZE);
  if (file && (!version_ || !file->has_version(*version_))) {
    load_result_ = load(*file);
    version_ = file->version;
  }
  const Result<> state = file ? load_result_ : file.error();
  update_degradation(state);
  state.check();
}

Task<bh::Lock> Store::lock(std::uint32_t wait_ms) {
  ++lock_waiters_;
  const bh::ScopeExit stop_waiting(context_, [this] {
    if (--lock_waiters_ == 0) {
      long_wait_warning_.cancel_all();
    }
  });
  if (lock_waiters_ == 1) {
    long_wait_warning_.start(warn_of_long_wait());
  }
  const bh::LockOptions options{BH_LOCK_DURABLE | BH_LOCK_TIDY | BH_LOCK_MAKE_DIRECTORY, wait_ms};
  co_return co_await locks_.acquire(path_, options);
}

Task<> Store::change(const bh::Lock& lock, const std::string& name, const Decide& decide) {
  bool upgrades = false;
  const Edit edit = [&]() -> std::optional<std::string> {
    const std::optional<Value> value = decide();
    upgrades = value && !value->is_null() && is_record_name(name) && is_flat(document_.value);
    return value ? std::optional(*edit_entry(bytes_, document_, name, *value, parser()))
                 : std::nullopt;
  };
  *co_await rewrite(lock, edit);
  if (upgrades) {
    announce_upgrade(name);
  }
}

Task<> Store::flatten(const bh::Lock& lock) {
  const Edit edit = [this] {
    return is_flat(document_.value) ? std::nullopt
                                    : std::optional(*flatten_file(bytes_, document_, parser()));
  };
  *co_await rewrite(lock, edit);
}

Task<> Store::rewrite(const bh::Lock& lock, const Edit& edit) {
  Result<> written = Error{BH_ERROR_CONFLICT};
  for (int attempt = 0; attempt < most_write_attempts && written.status() == BH_ERROR_CONFLICT;
       ++attempt) {
    *co_await refresh();
    if (!exists_ && !allow_exposed_) {
      *co_await check_mount();
      *co_await refresh();
    }
    const std::optional<std::string> bytes = edit();
    if (!bytes) {
      co_return;
    }
    written = co_await lock.replace(version_.value(), *bytes);
  }
  // The write counts even if the file cannot be read back.
  static_cast<void>(co_await refresh());
  written.check();
}

// The lock's marker was made as private as the file would be, and holds no secret.
Task<> Store::check_mount() {
  const Result<bh::Snapshot> marker = co_await locks_.read(path_ + ".lock", 4096);
  if (marker && marker->exposed) {
    throw bh::Exception(BH_ERROR_DENIED,
                        path_ +
                            " would be open to other users: its file system ignores permissions",
                        fmt::format("keep the home on another file system, or {}", opt_in));
  }
}

void Store::announce_upgrade(const std::string& record) const {
  const std::string message = fmt::format(
      "{} now has `version: 1`, which it needs to hold the record {}. dsh 0.1.0 reads only the "
      "flat form: to get that back, unset the record and run `bulkhead credentials flatten`",
      path_, record);
  context_.log(BH_LOG_WARNING, message);
  context_.add_event("credentials_upgraded", "the file has left the flat form to hold " + record);
}

Task<> Store::tidy() {
  const Result<Value> state = co_await locks_.inspect(path_);
  if (state && (*state)["leftovers"].size() != 0) {
    static_cast<void>(co_await lock(0)); // taking the lock removes them
  }
}

Task<> Store::warn_of_long_wait() {
  *co_await context_.sleep(long_wait_ms);
  const Result<Value> state = co_await locks_.inspect(path_);
  if (state && (*state)["state"].string() == "held") {
    context_.log(BH_LOG_WARNING, fmt::format("waiting: {}", (*state)["summary"].string()));
  }
}

void Store::conceal(View entry) const {
  for (const std::string_view secret : secrets_in(entry)) {
    context_.conceal(secret);
  }
}

Parser Store::parser() const {
  return [this](std::string_view bytes) {
    Value places;
    Result<Value> value = bh::Yaml(context_).parse(bytes, path_, &places);
    return value ? Result<Document>(Document{*std::move(value), std::move(places)}) : value.error();
  };
}

Result<> Store::load(const bh::Snapshot& file) {
  exists_ = file.exists;
  if (file.exposed && !allow_exposed_) {
    return exposure(path_);
  }
  Result<Document> document = parser()(file.content);
  Result<Entries> fresh = document ? read_entries(*document, path_) : document.error();
  if (!fresh) {
    return Error{fresh.status(), fresh.error().reason,
                 "fix the file, or restore it from a backup; it is left as it is"};
  }
  announce(*fresh);
  loaded_ = true;
  bytes_ = file.content;
  document_ = *std::move(document);
  entries_ = *std::move(fresh);
  context_.set_details(describe_file(path_, bytes_, document_, entries_));
  return {};
}

void Store::announce(const Entries& fresh) const {
  const auto publish = [this](const std::string& name, bool present) {
    if (loaded_) {
      context_.publish("credentials.changed", bh::map({{"name", name}, {"present", present}}));
    }
  };
  for (const auto& [name, value] : fresh) {
    if (const auto old = entries_.find(name); old == entries_.end() || old->second != value) {
      conceal(value);
      publish(name, true);
    }
  }
  for (const auto& [name, value] : entries_) {
    if (!fresh.contains(name)) {
      publish(name, false);
    }
  }
}

// Before the first good read a failure fails the start, so it is not reported here.
void Store::update_degradation(const Result<>& state) {
  const std::string reason = state ? "" : state.error().reason;
  if (loaded_ && std::exchange(degradation_, reason) != reason) {
    context_.set_degraded(state ? std::nullopt : std::optional(state.error()));
  }
}

} // namespace bulkhead::credentials

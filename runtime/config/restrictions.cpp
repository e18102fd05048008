#include "config/restrictions.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "config/credentials_files.hpp"
#include "config/keys.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

constexpr std::array<std::string_view, 13> restricting_keys{
    "disabled",     "isolation",   "sandbox", "memory_limit", "cpu_limit", "fds",   "max_jobs",
    "max_children", "concurrency", "recycle", "call_timeout", "env",       "sha256"};

// A misspelt one counts too. It makes its plugin fail, and must go on doing so.
bool is_access_setting(const bh_member& setting) {
  const std::string_view name = View(setting.key).string();
  return name.size() <= access_setting.size() + 1 && edits_between(name, access_setting) <= 1;
}

// `none` stands for no limit.
template <class Limit> Limit tighter(const Limit& one, const Limit& other, const Limit& none = {}) {
  if (one == none || other == none) {
    return one == none ? other : one;
  }
  return std::min(one, other);
}

void keep_sandbox(PluginSettings& fallback, const PluginSettings& latest) {
  if (!latest.sandbox) {
    return;
  }
  fallback.sandbox =
      fallback.sandbox ? common_grants(*fallback.sandbox, *latest.sandbox) : latest.sandbox;
  // In a sandbox, `shared` grants too.
  std::erase_if(fallback.shared, [&](const std::string& service) {
    return std::ranges::count(latest.shared, service) == 0;
  });
}

void keep_limits(PluginSettings& fallback, const PluginSettings& latest) {
  fallback.memory_limit = tighter(fallback.memory_limit, latest.memory_limit);
  fallback.cpu_percent = tighter(fallback.cpu_percent, latest.cpu_percent);
  PoolSettings& pool = fallback.pool;
  if (latest.pool.concurrency != 0) {
    pool.concurrency = std::min(pool.calls_at_once(), latest.pool.concurrency);
  }
  pool.recycle_calls = tighter(pool.recycle_calls, latest.pool.recycle_calls);
  pool.recycle_memory = tighter(pool.recycle_memory, latest.pool.recycle_memory);
  pool.call_timeout_ms = tighter(pool.call_timeout_ms, latest.pool.call_timeout_ms);
  fallback.max_jobs = std::min(fallback.max_jobs, latest.max_jobs);
  fallback.max_children = std::min(fallback.max_children, latest.max_children);
  fallback.limit = tighter(fallback.limit, latest.limit);
  if (fallback.reserve) {
    fallback.reserve = tighter(fallback.reserve, fallback.limit);
  }
}

} // namespace

bool may_restrict(const ConfigNode& entry) {
  return std::ranges::any_of(restricting_keys,
                             [&](std::string_view key) { return entry.mentions(key); }) ||
         std::ranges::any_of(entry.value()["config"].members(), is_access_setting);
}

void isolate_if_restricted(PluginSettings& settings) {
  if (settings.sandbox || settings.memory_limit != 0 || settings.cpu_percent != 0 ||
      settings.pool || !settings.env.empty()) {
    settings.isolation = Isolation::process;
  }
}

void keep_restrictions(PluginConfig& fallback, const PluginConfig& latest) {
  PluginSettings& settings = fallback.settings;
  fallback.policy.disabled = fallback.policy.disabled || latest.policy.disabled;
  if (latest.settings.held_back) {
    settings.held_back = latest.settings.held_back;
  }
  settings.isolation = std::max(settings.isolation, latest.settings.isolation);
  if (!latest.settings.sha256.empty() && !settings.path.empty() &&
      (settings.sha256.empty() || settings.path == latest.settings.path)) {
    settings.sha256 = latest.settings.sha256;
  }
  keep_sandbox(settings, latest.settings);
  keep_limits(settings, latest.settings);
  std::erase_if(settings.env, [&](const auto& each) {
    const auto same = latest.settings.env.find(each.first);
    return each.second.is_credential &&
           (same == latest.settings.env.end() || same->second != each.second);
  });
  for (const bh_member& setting : latest.settings.config.members()) {
    if (is_access_setting(setting)) {
      settings.config.set(View(setting.key).string(), View(setting.value));
      fallback.policy.setting_places = latest.policy.setting_places;
    }
  }
}

void keep_restrictions(Config& fallback, const Config& latest) {
  fallback.ceiling = tighter(fallback.ceiling, latest.ceiling);
  fallback.files = latest.files;
  fallback.other_credentials_files.merge(credentials_files_of(latest));
  std::unordered_map<std::string_view, const PluginConfig*> by_id;
  std::unordered_multimap<std::string_view, const PluginConfig*> by_library;
  for (const PluginConfig& plugin : latest.plugins) {
    by_id.emplace(plugin.id, &plugin);
    if (!plugin.settings.path.empty()) {
      by_library.emplace(plugin.settings.path, &plugin);
    }
  }
  for (PluginConfig& plugin : fallback.plugins) {
    if (const auto same = by_id.find(plugin.id); same != by_id.end()) {
      keep_restrictions(plugin, *same->second);
      continue;
    }
    // Its library has been given another id.
    for (auto [each, end] = by_library.equal_range(plugin.settings.path); each != end; ++each) {
      keep_restrictions(plugin, *each->second);
    }
  }
}

bool have_same_effect(const Config& one, const Config& other) {
  return top_level_keys().write(one) == top_level_keys().write(other);
}

} // namespace bulkhead

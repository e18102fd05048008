#include "access.hpp"

#include <bulkhead/service.h>
#include <fmt/format.h>

#include <algorithm>

namespace bulkhead::credentials {
namespace {

bool is_pattern(View pattern) {
  const std::string_view text = pattern.string();
  return !text.empty() && text.substr(0, text.size() - 1).find('*') == std::string_view::npos;
}

bool any_pattern_matches(View patterns, std::string_view name) {
  return std::ranges::any_of(patterns.items(), [&](View pattern) {
    const std::string_view text = pattern.string();
    return text.ends_with('*') ? name.starts_with(text.substr(0, text.size() - 1)) : name == text;
  });
}

bool is_grant_of_rights(const bh_member& grant) {
  const std::string_view right = View(grant.key).string();
  return (right == "read" || right == "write") &&
         (grant.value.type == BH_LIST || grant.value.type == BH_NULL) &&
         std::ranges::all_of(View(grant.value).items(), is_pattern);
}

} // namespace

Result<Access> Access::from_config(View rules) {
  constexpr const char* example = "write, say, `access: {search: {read: [SEARCH_*], write: []}}`";
  if (!rules.is_null() && !rules.is(BH_MAP)) {
    return Error{BH_ERROR_CONFIG, "`access` must be a map from plugin ids to rights", example};
  }
  for (const bh_member& rule : rules.members()) {
    if ((rule.value.type != BH_MAP && rule.value.type != BH_NULL) ||
        !std::ranges::all_of(View(rule.value).members(), is_grant_of_rights)) {
      return Error{BH_ERROR_CONFIG,
                   fmt::format("`access.{}` may have `read` and `write`, each a list of names that "
                               "may end in `*`",
                               View(rule.key).string()),
                   example};
    }
  }
  return Access(rules);
}

bool Access::allows(Caller caller, Right right, std::string_view name) const {
  const bh_value* own = rules_.find(caller.id);
  if (own == nullptr && caller.is_sandboxed) {
    return false;
  }
  if (rules_.is_null() || (own == nullptr && caller.id == BH_HOST_ID)) {
    return true;
  }
  const View rule = own != nullptr ? View(own) : rules_["*"];
  return any_pattern_matches(rule["write"], name) ||
         (right == Right::read && any_pattern_matches(rule["read"], name));
}

Result<> Access::check(Caller caller, Right right, std::string_view name) const {
  if (allows(caller, right, name)) {
    return {};
  }
  const char* verb = right == Right::read ? "read" : "write";
  return Error{
      BH_ERROR_DENIED, fmt::format("{} may not {} {}", caller.id, verb, name),
      fmt::format("add it to `access.{}.{}` in the credentials plugin's config", caller.id, verb)};
}

} // namespace bulkhead::credentials

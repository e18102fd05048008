#include "lock/inspect.hpp"

#include "lock/marker.hpp"
#include "lock/names.hpp"

namespace bulkhead::lock {
namespace {

Value lock_state(const char* state, const std::string& marker, const std::string& summary,
                 const Evidence* evidence = nullptr) {
  using std::chrono::milliseconds;
  return bh::map(
      {{"state", state},
       {"marker", marker},
       {"pid", evidence != nullptr ? pid_in(evidence->content) : std::nullopt},
       {"age_ms", evidence != nullptr ? Value(evidence->age / milliseconds(1)) : Value()},
       {"holds_data", evidence != nullptr && classify(evidence->content) == Content::data},
       {"summary", summary}});
}

Result<Value> inspect_name(const std::string& file, Duration grace) {
  const std::string path = marker_of(file);
  const auto guard = os::raw::RawFile::open(guard_of(file), os::raw::Links::refuse);
  MarkerHistory history;
  const Result<ExaminedMarker> examined = examine_marker(path, guard ? &*guard : nullptr, history);
  if (examined.status() == BH_ERROR_BUSY) {
    return lock_state("held", path, examined.error().reason);
  }
  // A marker that was released while it was examined looks abandoned.
  const Result<bool> present = examined ? examined->marker.in_place() : examined.error();
  if (present ? !*present : present.status() == BH_ERROR_NOT_FOUND) {
    return lock_state("free", path, file + " is not locked");
  }
  if (!present) {
    return present.error();
  }
  const Evidence& evidence = examined->evidence;
  const Judgement judgement = judge(evidence, grace);
  return is_stale(judgement)
             ? lock_state("stale", path, describe_stale(evidence, judgement, path), &evidence)
             : lock_state("held", path, path + " " + describe_live(evidence, judgement), &evidence);
}

} // namespace

Result<Value> inspect(const std::string& path, Duration grace) {
  const Result<std::string> target = os::raw::follow_links(path);
  if (!target) {
    return target.error();
  }
  Value worst;
  Value leftovers = bh::list();
  Value claims = bh::list();
  for (const std::string& file : names_to_lock(path, *target)) {
    Result<Value> state = inspect_name(file, grace);
    const auto found = state ? find_leftovers(file, grace) : state.error();
    if (!found) {
      return found.error();
    }
    for (const std::string& leftover : *found) {
      leftovers.push(leftover);
    }
    if (const View pid = (*state)["pid"]; !pid.is_null()) {
      claims.push(claim_of(file, std::to_string(pid.integer_or(0)) + "\n"));
    }
    if (worst.is_null() ||
        (worst["state"].string() != "held" && (*state)["state"].string() != "free")) {
      worst = *std::move(state);
    }
  }
  worst.add("leftovers", worst["state"].string() == "held" ? bh::list() : leftovers);
  worst.add("claims", std::move(claims));
  return worst;
}

std::vector<std::string> names_to_lock(const std::string& path, const std::string& target) {
  return path == target ? std::vector{path} : std::vector{target, path};
}

Result<std::vector<std::string>> find_leftovers(const std::string& file, Duration grace) {
  const std::string_view own_name = os::raw::name_of(file);
  const auto names = os::raw::list(os::raw::directory_of(file), own_name);
  if (!names && names.status() != BH_ERROR_NOT_FOUND) {
    return names.error();
  }
  std::vector<std::string> leftovers;
  for (const std::string& name : names ? *names : std::vector<std::string>()) {
    const std::string suffix = name.substr(own_name.size());
    const SideFile kind = side_file_kind(suffix);
    if (kind == SideFile::claim) {
      MarkerHistory history;
      const Result<ExaminedMarker> claim = examine_claim(file + suffix, history);
      if (!claim || !is_stale(judge(claim->evidence, grace))) {
        continue;
      }
    }
    if (kind != SideFile::none) {
      leftovers.push_back(file + suffix);
    }
  }
  return leftovers;
}

} // namespace bulkhead::lock

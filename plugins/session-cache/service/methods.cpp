#include "session-cache/service/methods.hpp"

#include <bulkhead/cpp/settings.hpp>
#include <fmt/format.h>

#include "session-cache/files/ids.hpp"
#include "session-cache/service/record_methods.hpp"
#include "session-cache/service/trash.hpp"
#include "text/unicode.hpp"

namespace bulkhead::sessions {
namespace {

// Leaves room in a file name for the suffix of a temporary file.
constexpr std::size_t max_new_id_size = 200;

// Unknown arguments are rejected, since a misspelt `dry_run` must not prune.
template <class Read> Action action_from(View arguments, Read read) {
  Action action;
  bh::SettingsReader::read_arguments(arguments,
                                     [&](bh::SettingsReader& reader) { action = read(reader); });
  return action;
}

std::string id_argument(View id, std::size_t max_size = max_id_size) {
  const bool is_text = id.size() <= max_size && is_wtf8(id.string());
  std::string stored = is_text ? stored_id(id.string()) : "";
  if (stored.empty() || stored.size() > max_size) {
    throw bh::Exception(BH_ERROR_ARGUMENT,
                        fmt::format("an id is a text of 1 to {} characters, of which each but "
                                    "letters, digits, `.`, `-` and `_` counts as five",
                                    max_size));
  }
  if (id.string() == placeholder_id) {
    throw bh::Exception(BH_ERROR_ARGUMENT, fmt::format("the id {} is reserved", placeholder_id));
  }
  return stored;
}

} // namespace

Action list_action(Cache& cache, View arguments) {
  return action_from(arguments, [&](bh::SettingsReader& read) -> Action {
    const PageRequest page{read.text("cursor", ""),
                           read.number("limit", default_page_size, 1, max_page_size),
                           read.flag("all", false)};
    return {.work = [&cache, page](JobFiles&, Progress&) { return list_page(cache, page); },
            .needs_load = read.flag("wait", false),
            .needs_files = false};
  });
}

Action get_action(Cache& cache, View arguments) {
  return action_from(arguments, [&](bh::SettingsReader& read) -> Action {
    return {[&cache, id = id_argument(read.value("id"))](JobFiles& disk, Progress&) {
      return get_record(disk, cache, id);
    }};
  });
}

Action stats_action(Cache& /*cache*/, View arguments) {
  return action_from(arguments, [](bh::SettingsReader& read) {
    return Action{.needs_load = read.flag("wait", false)};
  });
}

Action put_action(Cache& cache, View arguments) {
  return action_from(arguments, [&](bh::SettingsReader& read) -> Action {
    const std::string id = id_argument(read.value("id"), max_new_id_size);
    const View record = read.value("record");
    if (record.is_null()) {
      throw bh::Exception(BH_ERROR_ARGUMENT, "`record` is missing");
    }
    const auto work = [&cache, id, record](JobFiles& disk, Progress& progress) {
      return put_record(disk, cache, progress, id, record);
    };
    return {.work = work, .edits = true};
  });
}

Action delete_action(Cache& cache, View arguments) {
  return action_from(arguments, [&](bh::SettingsReader& read) -> Action {
    const auto work = [&cache, id = id_argument(read.value("id"))](JobFiles& disk,
                                                                   Progress& progress) {
      return delete_record(disk, cache, progress, id);
    };
    return {.work = work, .edits = true};
  });
}

Action prune_action(Cache& cache, View arguments) {
  return action_from(arguments, [&](bh::SettingsReader& read) -> Action {
    const PruneRequest request{read.flag("dry_run", false), read.flag("force", false)};
    const bool damaged = read.flag("damaged", false);
    const auto work = [&cache, request, damaged](JobFiles& disk, Progress& progress) {
      return damaged ? prune_damaged(disk, cache, progress, request.dry_run)
                     : prune(disk, cache, progress, request);
    };
    return {.work = work, .needs_load = true, .edits = true};
  });
}

Action restore_action(Cache& cache, View arguments) {
  return action_from(arguments, [&](bh::SettingsReader& read) -> Action {
    const View given = read.value("ids");
    if (!given.is_null() && given.items().empty()) {
      read.reject("ids", "a list of at least one id; leave it out to restore all");
    }
    std::vector<std::string> ids;
    for (const View id : given.items()) {
      ids.push_back(id_argument(id));
    }
    const auto work = [&cache, ids](JobFiles& disk, Progress& progress) {
      return restore(disk, cache, progress, ids);
    };
    return {.work = work, .edits = true};
  });
}

} // namespace bulkhead::sessions

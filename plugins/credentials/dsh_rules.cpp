#include "dsh_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "entries.hpp"
#include "text/encoding.hpp"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t most_objections = 100;

void add_objection(Value& all, std::size_t line, std::string_view reason, std::string_view fix) {
  if (all.size() < most_objections) {
    all.push(bh::map({{"line", line}, {"reason", reason}, {"fix", fix}}));
  }
}

bool has_only_finite_numbers(View value) {
  return std::isfinite(value.double_or(0)) &&
         std::ranges::all_of(value.items(),
                             [](View item) { return has_only_finite_numbers(item); }) &&
         std::ranges::all_of(value.members(), [](const bh_member& member) {
           return has_only_finite_numbers(member.value);
         });
}

// dsh upgrades a flat file by indenting its lines, and refuses one for which that would not do.
void examine_flat_file(std::string_view text, const Node& root, Value& all) {
  if (const std::optional<std::size_t> version = root.index_of("version")) {
    add_objection(all, root.key(*version).line(), "`version` is text, and not the number 1",
                  "write `version: 1` without quotes and put the entries under `refs:`, or remove "
                  "that line");
  }
  for (std::size_t line = 1; !text.empty() && root.value.size() != 0; ++line) {
    if (text.starts_with('%') || text.starts_with("---") || text.starts_with("...")) {
      add_objection(all, line, "a file without `version: 1` has a directive or a document marker",
                    "remove that line");
    }
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
}

void examine_record(std::string_view name, const Node& record, Value& all) {
  const bool is_grant = record.value["kind"].string() == "grant";
  for (std::size_t index = 0; index < record.value.size(); ++index) {
    const std::string_view field = record.key(index).value.string();
    const View value = record.member(index).value;
    const std::size_t line = record.key(index).line();
    if (field != "kind" && (is_grant ? field != "payload" : field != "key" && field != "env")) {
      add_objection(all, line, fmt::format("the record {} has a field that its kind lacks", name),
                    "remove that field");
    } else if (!is_grant && value.is_null()) {
      add_objection(all, line, fmt::format("the `{}` of the record {} is empty", field, name),
                    "remove that field");
    } else if (!has_only_finite_numbers(value)) {
      add_objection(all, line, fmt::format("the record {} has a number that is not finite", name),
                    "put it in quotes");
    }
  }
}

void examine_versioned_file(const Node& root, Value& all) {
  for (std::size_t index = 0; index < root.value.size(); ++index) {
    const std::string_view key = root.key(index).value.string();
    if (key == "records") {
      const Node records = root.member(index);
      for (std::size_t each = 0; each < records.value.size(); ++each) {
        examine_record(records.key(each).value.string(), records.member(each), all);
      }
    } else if (key != "version" && key != "refs") {
      // What is no name may be a secret that was put in the wrong place.
      add_objection(all, root.key(index).line(),
                    check_name(key) ? fmt::format("{} is an unknown top-level key", key)
                                    : "there is an unknown top-level key",
                    "move it under `refs:` or `records:`, or remove it");
    }
  }
}

} // namespace

Value objections_of_dsh(std::string_view bytes, const Document& document) {
  Value all = bh::list();
  const Encoding encoding(bytes);
  if (encoding.is_utf16()) {
    add_objection(all, 1, "the file is in UTF-16", "save it as UTF-8");
  }
  if (is_flat(document.value)) {
    examine_flat_file(encoding.decode(bytes), document.root(), all);
  } else {
    examine_versioned_file(document.root(), all);
  }
  return all;
}

} // namespace bulkhead::credentials

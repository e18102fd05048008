#include "details.hpp"

#include <algorithm>

#include "dsh_rules.hpp"
#include "environment.hpp"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t most_names_listed = 100;

Value refs_that_differ_from_environment(const Entries& entries) {
  Value names = bh::list();
  for (const auto& [name, stored] : entries) {
    const std::string exported = is_ref_name(name) ? environment_value(name) : "";
    if (!exported.empty() && exported != stored.string() && names.size() < most_names_listed) {
      names.push(name);
    }
  }
  return names;
}

// Top-level keys beside `refs` and `records` that look like entries, as `echo 'A: x' >>` leaves
// them.
Value misplaced_entries(const Node& root) {
  Value found = bh::list();
  if (is_flat(root.value)) {
    return found;
  }
  for (std::size_t index = 0; index < root.value.size() && found.size() < most_names_listed;
       ++index) {
    const std::string_view name = root.key(index).value.string();
    const View value = root.member(index).value;
    const bool is_scalar = !value.is_null() && !value.is(BH_MAP) && !value.is(BH_LIST);
    if (check_name(name) && name != "version" &&
        (is_ref_name(name) ? is_scalar : value.is(BH_MAP))) {
      found.push(bh::map(
          {{"name", name}, {"line", root.key(index).line()}, {"section", section_of(name)}}));
    }
  }
  return found;
}

} // namespace

Value describe_file(const std::string& path, std::string_view bytes, const Document& document,
                    const Entries& entries) {
  const auto is_record = [](const auto& entry) { return is_record_name(entry.first); };
  return bh::map({{"file", path},
                  {"entries", entries.size()},
                  {"records", std::ranges::count_if(entries, is_record)},
                  {"flat", is_flat(document.value)},
                  {"differ_from_environment", refs_that_differ_from_environment(entries)},
                  {"misplaced", misplaced_entries(document.root())},
                  {"dsh_refuses", objections_of_dsh(bytes, document)}});
}

} // namespace bulkhead::credentials

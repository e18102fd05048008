// A libFuzzer target for the reader and the editor. docs/internals/contributing.md says how to run
// it. An input is a file, and after its last byte 0x01 the text to set.
#include <cstdlib>

#include "credentials/format.hpp"

namespace {

using namespace bulkhead;

void require(bool condition) {
  if (!condition) {
    std::abort();
  }
}

void fuzz_edit(std::string_view file, credentials::Entries entries, const std::string& name,
               const Value& value) {
  if (!value.is_null() && !credentials::check_value(name, value)) {
    return;
  }
  // An exotic file may be refused. It may never be changed in any other way.
  if (const Result<std::string> after = test::edited(file, name, value)) {
    entries.erase(name);
    if (!value.is_null()) {
      entries.emplace(name, value);
    }
    require(*test::entries_in(*after) == entries);
  } else {
    require(!file.empty()); // any text fits a clean file
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string_view file = input.substr(0, input.rfind('\x01'));
  const std::string_view text = file.size() < size ? input.substr(file.size() + 1) : "text";
  const Result<credentials::Entries> entries = test::entries_in(file);
  if (!entries) {
    return 0;
  }
  const Value record = bh::map(
      {{"kind", "grant"}, {"payload", bh::map({{"token", text}, {text, bh::list({text, 1})}})}});
  fuzz_edit("", {}, "K0", text);
  fuzz_edit(file, *entries, "K0", text);
  fuzz_edit(file, *entries, "app/r0", record);
  if (!entries->empty()) {
    const std::string& name = std::next(entries->begin(), size % entries->size())->first;
    fuzz_edit(file, *entries, name, credentials::is_ref_name(name) ? Value(text) : record);
    fuzz_edit(file, *entries, name, nullptr);
  }
  return 0;
}

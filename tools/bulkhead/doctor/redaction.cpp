#include "redaction.hpp"

#include "frame/replaced.hpp"

namespace bulkhead::cli {
namespace {

bh::Value only_counts(bh::View details) {
  bh::Value counts = bh::map();
  for (const bh_member& member : details.members()) {
    if (const bh::View value = member.value;
        value.is(BH_BOOL) || value.is(BH_INTEGER) || value.is(BH_DOUBLE)) {
      counts.add(bh::View(member.key).string(), value);
    }
  }
  return counts;
}

bh::Value without_file_names(bh::View calls) {
  bh::Value list = bh::list();
  for (const bh::View call : calls.items()) {
    bh::Value files = bh::list();
    while (files.size() < call["files"].items().size()) {
      files.push("[withheld]");
    }
    list.push(call.is(BH_MAP) ? bh::Value(call).set("files", files) : bh::Value());
  }
  return list;
}

} // namespace

bh::Value Redaction::clean(bh::View value) const {
  if (value.is(BH_STRING)) {
    return replaced(hide_secrets(std::string(value.string())), home, "<home>");
  }
  bh::Value copy = value.is(BH_LIST) ? bh::list() : value.is(BH_MAP) ? bh::map() : bh::Value(value);
  for (const bh::View item : value.items()) {
    copy.push(clean(item));
  }
  for (const bh_member& member : value.members()) {
    const std::string_view key = bh::View(member.key).string();
    if (key == "details") {
      copy.add(key, clean(only_counts(member.value)));
    } else if (key == "slowest_calls" || key == "failed_calls") {
      copy.add(key, clean(without_file_names(member.value)));
    } else if (withhold_messages && (key == "message" || key == "fix" || key == "last_words")) {
      copy.add(key, "[withheld]");
    } else {
      copy.add(clean(member.key).string(), clean(member.value));
    }
  }
  return copy;
}

} // namespace bulkhead::cli

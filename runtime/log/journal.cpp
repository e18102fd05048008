#include "log/journal.hpp"

#include <algorithm>

#include "text/unicode.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_events_of_an_author = 256;
constexpr std::size_t longest_event_code = 128;
constexpr std::size_t longest_event_text = 4096;

// Secrets go first, since one that is cut short would not be recognised.
std::string without_secrets_and_cut(const Log& log, std::string_view text, std::string_view author,
                                    std::size_t most_bytes) {
  return std::string(
      cut_to_bytes(log.redact(cut_to_bytes(text, 16 * most_bytes), author), most_bytes));
}

} // namespace

Journal::Group Journal::group_of(const Event& event) {
  return {event.plugin, event.author == Author::runtime ? event.code : ""};
}

// The first events tell how the boot went, and the last what is going on now. So the one that goes
// is a quarter of the way in: within the largest group, or among all if no group has two.
void Journal::drop_one(Author author) {
  Room& room = rooms_.at(static_cast<std::size_t>(author));
  const auto& [largest, count] =
      *std::ranges::max_element(room.counts, {}, [](const auto& group) { return group.second; });
  const bool among_all = count == 1;
  std::size_t to_pass = std::max<std::size_t>((among_all ? room.total : count) / 4, 1);
  const auto victim = std::ranges::find_if(events_, [&, &group = largest](const Event& event) {
    const bool in_group =
        event.plugin == group.first && (author == Author::plugin || event.code == group.second);
    return event.author == author && (among_all || in_group) && to_pass-- == 0;
  });
  if (const auto group = room.counts.find(group_of(*victim)); --group->second == 0) {
    room.counts.erase(group);
  }
  --room.total;
  events_.erase(victim);
  ++dropped_;
}

void Journal::add(bh_log_level level, std::string_view code, const std::string& plugin,
                  std::string_view message, Author author) try {
  Event event{clock_.now_ns(), level, std::string(code), plugin, "", author};
  if (author == Author::plugin) {
    event.code = without_secrets_and_cut(log_, code, {}, longest_event_code);
  }
  event.message = without_secrets_and_cut(log_, message, event.words_of(), longest_event_text);
  if (host_link_ != nullptr) {
    return host_link_->add_to_journal(level, event.code, event.message);
  }
  Room& room = rooms_.at(static_cast<std::size_t>(author));
  if (room.total == most_events_of_an_author) {
    drop_one(author);
  }
  std::size_t& count = room.counts[group_of(event)];
  events_.push_back(std::move(event));
  ++count;
  ++room.total;
  author == Author::plugin ? log_.write(level, plugin, message)
                           : log_.write_about(level, plugin, message);
  added_();
} catch (const std::bad_alloc&) {
  ++dropped_;
}

} // namespace bulkhead

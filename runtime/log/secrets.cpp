#include "log/secrets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "text/unicode.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t shortest_secret = 4;

// A message is cut where a bh_error or a buffer ends, which may be in the middle of a secret.
constexpr std::size_t shortest_cut_secret = 12;

// A search tries every position of a text, so a long secret could make it take quadratic time.
constexpr std::size_t longest_secret_piece = 128;

constexpr std::size_t most_secret_mib_of_a_plugin = 16;
constexpr std::size_t most_secret_mib_for_all = 512;

// Its pieces, their nodes, and its quoted form take about this many bytes for each of its own.
constexpr std::size_t memory_per_secret_byte = 8;

// The pieces overlap, so that a cut anywhere leaves enough of one to be recognised.
void add_in_pieces(SecretSet& set, std::string_view secret) {
  for (; secret.size() > longest_secret_piece;
       secret.remove_prefix(longest_secret_piece - shortest_cut_secret)) {
    set.add(secret.substr(0, longest_secret_piece));
  }
  set.add(secret);
}

void add_each_form(SecretSet& set, std::string_view secret) {
  add_in_pieces(set, secret);
  if (is_wtf8(secret)) {
    const std::string quoted = write_json(bh_sized_string(secret.data(), secret.size()));
    add_in_pieces(set, std::string_view(quoted).substr(1, quoted.size() - 2));
  }
  // Output is logged a line at a time, so each long line of a secret is one too.
  for (std::size_t begin = 0; begin < secret.size();) {
    const std::size_t end = std::min(secret.find_first_of("\r\n", begin), secret.size());
    if (end - begin >= shortest_cut_secret) {
      add_in_pieces(set, secret.substr(begin, end - begin));
    }
    begin = end + 1;
  }
}

// How many bytes at the beginning of `rest` are a secret.
std::size_t secret_at(const SecretSet& set, std::string_view rest) {
  const SecretSet::Match match = set.match(rest);
  return match.cut_off && rest.size() >= shortest_cut_secret ? rest.size() : match.whole;
}

// Every position is tried, so secrets that overlap or touch become one `[secret]`. It stops when
// `put` returns false.
template <class Find, class Put> void replace_secrets(std::string_view text, Find find, Put put) {
  std::size_t hidden_until = 0;
  bool has_room = true;
  for (std::size_t at = 0; at < text.size() && hidden_until < text.size() && has_room; ++at) {
    if (const std::size_t size = find(text.substr(at)); size != 0) {
      has_room = (at != 0 && at <= hidden_until) || put(std::string_view("[secret]"));
      hidden_until = std::max(hidden_until, at + size);
    } else if (at >= hidden_until) {
      has_room = put(text.substr(at, 1));
    }
  }
}

} // namespace

const SecretSet* Secrets::set_of(std::string_view author) const {
  const auto found = by_author_.find(author);
  return found != by_author_.end() ? &found->second : nullptr;
}

Result<void> Secrets::add(std::string_view author, std::string_view secret) {
  if (secret.size() < shortest_secret) {
    return {};
  }
  const std::lock_guard lock(mutex_);
  SecretSet& set = author == no_author ? everywhere_ : by_author_[std::string(author)];
  const std::size_t most_mib =
      author == no_author ? most_secret_mib_for_all : most_secret_mib_of_a_plugin;
  if (set.memory() + secret.size() * memory_per_secret_byte > most_mib << 20U) {
    return Error{BH_ERROR_OVERFLOW,
                 fmt::format("the concealed texts would take more than {} MiB", most_mib),
                 "conceal only secrets, or restart the host to forget the old ones"};
  }
  add_each_form(set, secret);
  return {};
}

std::string Secrets::hide(std::string_view author, std::string_view text) const {
  const std::lock_guard lock(mutex_);
  const SecretSet* const own = set_of(author);
  if (everywhere_.longest() == 0 && own == nullptr) {
    return std::string(text);
  }
  std::string clean;
  replace_secrets(
      text,
      [&](std::string_view rest) {
        return std::max(secret_at(everywhere_, rest), own != nullptr ? secret_at(*own, rest) : 0);
      },
      [&](std::string_view piece) {
        clean += piece;
        return true;
      });
  return clean;
}

void Secrets::hide_in_fault(std::string_view author, bool of_all, std::string_view text,
                            std::span<char> to) const noexcept {
  std::size_t size = 0;
  const auto put = [&](std::string_view piece) {
    size += piece.copy(to.data() + size, to.size() - 1 - size);
    to[size] = '\0';
    return size + 1 < to.size();
  };
  put("");
  // The thread that faulted may hold the lock itself.
  std::unique_lock lock(mutex_, std::try_to_lock);
  for (int waited_ms = 0; !lock && waited_ms < 20 && !lock.try_lock(); ++waited_ms) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!lock) {
    put("[withheld]");
    return;
  }
  const auto find = [&](std::string_view rest) {
    std::size_t longest = secret_at(everywhere_, rest);
    for (const auto& [its_author, set] : by_author_) {
      longest = std::max(longest, of_all || its_author == author ? secret_at(set, rest) : 0);
    }
    return longest;
  };
  replace_secrets(text, find, put);
}

std::size_t Secrets::unfinished(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  const auto goes_on = [this](std::string_view end) {
    return everywhere_.match(end).cut_off || std::ranges::any_of(by_author_, [&](const auto& own) {
             return own.second.match(end).cut_off;
           });
  };
  std::size_t size = std::min(text.size(), longest_secret_piece);
  while (size != 0 && !goes_on(text.substr(text.size() - size))) {
    --size;
  }
  return size;
}

} // namespace bulkhead

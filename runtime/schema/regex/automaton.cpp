#include "schema/regex/automaton.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace bulkhead::schema::regex {
namespace {

constexpr std::uint64_t most_states = 50'000;
constexpr std::size_t most_lookarounds = 24;

// What is remembered is forgotten at these sizes. A set's number must fit 15 bits of a key.
constexpr std::size_t most_state_sets = 30'000;
constexpr std::size_t most_states_in_sets = 1'000'000;
constexpr std::size_t most_transitions = 65'536;

// Of the states, and of the terms that are visited to make them.
std::uint64_t expanded_size(const Term& term, std::size_t& lookarounds) {
  std::uint64_t size = 1;
  for (const Term& part : term.parts) {
    size += expanded_size(part, lookarounds);
  }
  lookarounds += term.kind == Term::Kind::lookaround ? 1 : 0;
  if (term.kind == Term::Kind::repeat) {
    size *= std::uint64_t{term.most == unbounded ? term.least : term.most} + 1;
  }
  return std::min(size, most_states + 1);
}

// From a set of states, the conditions at a position and the next character, to what follows.
class TransitionTable {
public:
  struct Entry {
    std::uint64_t key = 0;
    std::uint32_t next = 0; // from 1; 0 marks a free entry
    bool accepts = false;   // before the character
  };

  [[nodiscard]] std::size_t size() const { return size_; }

  // That of the key, or else the free one that it would get.
  Entry& slot(std::uint64_t key) {
    const std::size_t mask = entries_.size() - 1;
    std::size_t index = (key * 0x9E3779B97F4A7C15U >> 44U) & mask;
    while (entries_[index].next != 0 && entries_[index].key != key) {
      index = (index + 1) & mask;
    }
    return entries_[index];
  }

  void add(const Entry& entry) {
    if (++size_ > entries_.size() / 4) {
      for (const Entry& old : std::exchange(entries_, std::vector<Entry>(entries_.size() * 4))) {
        if (old.next != 0) {
          slot(old.key) = old;
        }
      }
    }
    slot(entry.key) = entry;
  }

private:
  std::vector<Entry> entries_ = std::vector<Entry>(256);
  std::size_t size_ = 0;
};

// One pass over the text, for the whole pattern or for one lookaround.
class AutomatonPass {
public:
  struct Shared {
    const Syntax& syntax;
    const Subject& subject;
    PropertyWorkspace& workspace;
    StepBudget& budget;
  };

  AutomatonPass(const Shared& shared, const Term& term, Direction direction)
      : shared_(shared), direction_(direction) {
    start_ = build(term, add({State::accept}));
    visited_.resize(states_.size());
  }

  // Calls `found` with each position where a match ends, until that gives true.
  template <class Found> bool run(const Found& found) {
    const Subject& subject = shared_.subject;
    const Position end = subject.end(direction_);
    std::uint32_t current = number_of({});
    for (Position at = subject.size() - end;;) {
      shared_.budget.spend(1 + lookarounds_.size() / 4);
      const Position before = at;
      const char32_t character = at != end ? subject.take(at, direction_) : 0;
      const std::uint32_t conditions = conditions_at(before);
      const std::uint64_t key =
          std::uint64_t{current} << 49U | std::uint64_t{conditions} << 21U | character;
      TransitionTable::Entry entry = transitions_.slot(key);
      if (entry.next == 0) {
        entry = learn(key, current, conditions, character);
      }
      if (entry.accepts && found(before)) {
        return true;
      }
      if (before == end) {
        return false;
      }
      current = entry.next;
    }
  }

private:
  using StateSet = std::vector<std::uint32_t>;

  // The conditions have a bit for each Anchor, and then one for each lookaround.
  static constexpr std::uint32_t anchor_bits = 4;

  struct State {
    enum Kind : std::uint8_t { accept, character, condition, fork } kind;
    std::uint32_t next = 0;
    std::uint32_t other = 0; // a set, a condition's bit, or a fork's second state
  };

  struct Lookaround {
    const Term* term;
    std::vector<bool> matches; // at each position
  };

  std::uint32_t add(State state) {
    states_.push_back(state);
    return static_cast<std::uint32_t>(states_.size() - 1);
  }

  // Gives the state from which `term` leads to `next`.
  std::uint32_t build(const Term& term, std::uint32_t next) {
    shared_.budget.spend(1);
    switch (term.kind) {
    case Term::Kind::character: return add({State::character, next, term.index});
    case Term::Kind::lookaround: return add({State::condition, next, lookaround_bit(term)});
    case Term::Kind::repeat: return build_repeat(term, next);
    case Term::Kind::anchor:
      has_word_anchors_ = has_word_anchors_ || term.anchor >= Anchor::word_boundary;
      return add({State::condition, next, static_cast<std::uint32_t>(term.anchor)});
    case Term::Kind::choice: {
      std::uint32_t first = build(term.parts.front(), next);
      for (std::size_t index = 1; index < term.parts.size(); ++index) {
        first = add({State::fork, first, build(term.parts[index], next)});
      }
      return first;
    }
    default:
      for (std::size_t index = 0, size = term.parts.size(); index < size; ++index) {
        next = build(term.parts[direction_ == Direction::forward ? size - 1 - index : index], next);
      }
      return next;
    }
  }

  std::uint32_t build_repeat(const Term& term, std::uint32_t next) {
    const Term& body = term.parts.front();
    std::uint32_t first = next;
    if (term.most == unbounded) {
      first = add({State::fork, next});
      const std::uint32_t round = build(body, first);
      states_[first].other = round;
    } else {
      for (std::uint32_t round = term.least; round < term.most; ++round) {
        first = add({State::fork, next, build(body, first)});
      }
    }
    for (std::uint32_t round = 0; round < term.least; ++round) {
      first = build(body, first);
    }
    return first;
  }

  std::uint32_t lookaround_bit(const Term& term) {
    const auto index = static_cast<std::uint32_t>(
        std::ranges::find(lookarounds_, &term, &Lookaround::term) - lookarounds_.begin());
    if (index == lookarounds_.size()) {
      std::vector<bool> matches(shared_.subject.size() + 1);
      const bool is_ahead = term.direction == Direction::forward;
      AutomatonPass(shared_, term.parts.front(),
                    is_ahead ? Direction::backward : Direction::forward)
          .run([&](Position at) {
            matches[at] = true;
            return false;
          });
      lookarounds_.push_back({&term, std::move(matches)});
    }
    return anchor_bits + index;
  }

  [[nodiscard]] std::uint32_t conditions_at(Position at) const {
    const auto bit = [](Anchor anchor) { return 1U << static_cast<std::uint32_t>(anchor); };
    std::uint32_t bits =
        (at == 0 ? bit(Anchor::start) : 0) | (at == shared_.subject.size() ? bit(Anchor::end) : 0);
    if (has_word_anchors_) {
      bits |= bit(shared_.subject.has(Anchor::word_boundary, at) ? Anchor::word_boundary
                                                                 : Anchor::no_word_boundary);
    }
    for (std::size_t index = 0; index < lookarounds_.size(); ++index) {
      const Lookaround& each = lookarounds_[index];
      bits |= each.matches[at] != each.term->is_negated ? 1U << (anchor_bits + index) : 0;
    }
    return bits;
  }

  TransitionTable::Entry learn(std::uint64_t key, std::uint32_t current, std::uint32_t conditions,
                               char32_t character) {
    bool accepts = false;
    StateSet reached;
    StateSet pending = *sets_[current - 1];
    pending.push_back(start_); // a match may begin anywhere
    ++visit_;
    shared_.budget.spend(8);
    while (!pending.empty()) {
      const std::uint32_t index = pending.back();
      pending.pop_back();
      if (std::exchange(visited_[index], visit_) == visit_) {
        continue;
      }
      shared_.budget.spend(1);
      const State& state = states_[index];
      if (state.kind == State::accept) {
        accepts = true;
      } else if (state.kind == State::fork) {
        pending.insert(pending.end(), {state.next, state.other});
      } else if (state.kind == State::condition) {
        if ((conditions >> state.other & 1U) != 0) {
          pending.push_back(state.next);
        }
      } else if (takes(state, character)) {
        reached.push_back(state.next);
      }
    }
    std::ranges::sort(reached);
    reached.erase(std::unique(reached.begin(), reached.end()), reached.end());
    if (sets_.size() >= most_state_sets || states_in_sets_ >= most_states_in_sets ||
        transitions_.size() >= most_transitions) {
      forget();
      return {key, number_of(std::move(reached)), accepts};
    }
    const TransitionTable::Entry entry{key, number_of(std::move(reached)), accepts};
    transitions_.add(entry);
    return entry;
  }

  bool takes(const State& state, char32_t character) const {
    const CharacterSet& set = shared_.syntax.sets[state.other];
    shared_.budget.spend(set.cost());
    return set.contains(character, shared_.workspace);
  }

  std::uint32_t number_of(StateSet set) {
    const auto [found, is_new] =
        numbers_.try_emplace(std::move(set), static_cast<std::uint32_t>(sets_.size() + 1));
    if (is_new) {
      sets_.push_back(&found->first);
      states_in_sets_ += found->first.size();
    }
    return found->second;
  }

  void forget() {
    transitions_ = {};
    sets_.clear();
    numbers_.clear();
    states_in_sets_ = 0;
  }

  Shared shared_;
  Direction direction_;
  std::vector<State> states_;
  std::uint32_t start_ = 0;
  std::vector<Lookaround> lookarounds_;
  bool has_word_anchors_ = false;
  std::vector<std::uint64_t> visited_; // for each state, the last `visit_` that came by
  std::uint64_t visit_ = 0;
  std::map<StateSet, std::uint32_t> numbers_;
  std::vector<const StateSet*> sets_;
  std::size_t states_in_sets_ = 0;
  TransitionTable transitions_;
};

} // namespace

bool has_automaton(const Syntax& syntax) {
  std::size_t lookarounds = 0;
  return !syntax.has_backreferences && expanded_size(syntax.root, lookarounds) <= most_states &&
         lookarounds <= most_lookarounds;
}

bool search_with_automaton(const Syntax& syntax, const Subject& subject,
                           PropertyWorkspace& workspace, StepBudget& budget) {
  return AutomatonPass({syntax, subject, workspace, budget}, syntax.root, Direction::forward)
      .run([](Position) { return true; });
}

} // namespace bulkhead::schema::regex

#include "schema/regex/backtracker.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace bulkhead::schema::regex {
namespace {

// A group has a register for its begin, one for its end, and one for where it was last entered. A
// loop has one for its rounds, and one for where the present round began.
constexpr std::uint32_t registers_of_a_group = 3;
constexpr std::uint32_t registers_of_a_loop = 2;
constexpr std::uint32_t unset_register = UINT32_MAX;

// In place of an instruction, on the stack.
constexpr std::uint32_t restores_a_register = UINT32_MAX;

constexpr std::size_t most_saved_ways = std::size_t{4} * 1024 * 1024;
constexpr std::size_t most_saved_ways_kept = 4096;

Direction opposite_of(Direction direction) {
  return direction == Direction::forward ? Direction::backward : Direction::forward;
}

} // namespace

Backtracker::Backtracker(const Syntax& syntax)
    : keeps_groups_(syntax.has_backreferences),
      registers_(keeps_groups_ ? syntax.groups * registers_of_a_group : 0) {
  compile(syntax.root, Direction::forward);
  emit({Code::accept});
}

std::uint32_t Backtracker::emit(Instruction instruction) {
  program_.push_back(instruction);
  return static_cast<std::uint32_t>(program_.size() - 1);
}

void Backtracker::aim_here(std::uint32_t instruction) {
  program_[instruction].target = static_cast<std::uint32_t>(program_.size());
}

void Backtracker::compile(const Term& term, Direction direction) {
  const std::uint32_t group = term.index * registers_of_a_group;
  switch (term.kind) {
  case Term::Kind::sequence:
    for (std::size_t index = 0, size = term.parts.size(); index < size; ++index) {
      compile(term.parts[direction == Direction::forward ? index : size - 1 - index], direction);
    }
    break;
  case Term::Kind::choice: compile_choice(term, direction); break;
  case Term::Kind::repeat: compile_repeat(term, direction); break;
  case Term::Kind::character:
    emit({.code = Code::character, .direction = direction, .index = term.index});
    break;
  case Term::Kind::anchor:
    emit({.code = Code::anchor, .index = static_cast<std::uint32_t>(term.anchor)});
    break;
  case Term::Kind::backreference:
    emit({.code = Code::backreference, .direction = direction, .index = group});
    break;
  case Term::Kind::group:
    if (!keeps_groups_) {
      return compile(term.parts.front(), direction);
    }
    emit({.code = Code::note_position, .index = group + 2});
    compile(term.parts.front(), direction);
    emit({.code = Code::close_group, .index = group});
    break;
  case Term::Kind::lookaround: {
    const std::uint32_t head = emit({.code = Code::lookaround, .flag = term.is_negated});
    compile(term.parts.front(), term.direction);
    emit({Code::accept});
    aim_here(head);
  }
  }
}

void Backtracker::compile_choice(const Term& term, Direction direction) {
  std::vector<std::uint32_t> exits;
  for (const Term& part : std::span(term.parts).first(term.parts.size() - 1)) {
    const std::uint32_t fork = emit({Code::fork});
    compile(part, direction);
    exits.push_back(emit({Code::jump}));
    aim_here(fork);
  }
  compile(term.parts.back(), direction);
  for (const std::uint32_t exit : exits) {
    aim_here(exit);
  }
}

void Backtracker::compile_repeat(const Term& term, Direction direction) {
  const Term& body = term.parts.front();
  if (body.kind == Term::Kind::character && term.is_greedy) {
    emit({Code::characters, direction, true, body.index, 0, term.least, term.most});
    return;
  }
  const std::uint32_t rounds = registers_;
  registers_ += registers_of_a_loop;
  emit({.code = Code::begin_loop, .index = rounds});
  const std::uint32_t head =
      emit({Code::loop, direction, term.is_greedy, rounds, 0, term.least, term.most});
  emit({.code = Code::note_position, .index = rounds + 1});
  if (keeps_groups_) {
    emit({.code = Code::clear_groups,
          .index = term.index * registers_of_a_group,
          .most = term.groups});
  }
  compile(body, direction);
  emit({.code = Code::end_round, .index = rounds, .target = head, .least = term.least});
  aim_here(head);
}

class Backtracker::Match {
public:
  Match(std::span<const Instruction> program, const Syntax& syntax, const Subject& subject,
        Workspace& workspace, std::size_t& steps)
      : program_(program), sets_(syntax.sets), subject_(subject), properties_(workspace.properties),
        stack_(workspace.stack), registers_(workspace.registers), steps_(steps) {}

  bool gave_up = false;

  // After a failure the stack and the registers are as they were.
  bool run(std::uint32_t next, Position at) {
    const std::size_t base = stack_.size();
    while (spend(1)) {
      const Instruction& instruction = program_[next++];
      if (instruction.code == Code::accept) {
        return true;
      }
      if (!execute(instruction, next, at) && !go_back(base, next, at)) {
        break;
      }
    }
    return false;
  }

private:
  bool spend(std::size_t steps) {
    gave_up = gave_up || steps > steps_;
    steps_ -= gave_up ? 0 : steps;
    return !gave_up;
  }

  void save(Workspace::Saved saved) {
    gave_up = gave_up || stack_.size() == most_saved_ways;
    if (!gave_up) {
      stack_.push_back(saved);
    }
  }

  void save_way(std::uint32_t instruction, Position at) { save({instruction, at, at}); }

  void set(std::uint32_t index, std::uint32_t value) {
    save({restores_a_register, index, registers_[index]});
    registers_[index] = value;
  }

  // A way has two positions, which differ if `characters` can still give some back.
  bool go_back(std::size_t base, std::uint32_t& next, Position& at) {
    for (; stack_.size() > base; stack_.pop_back()) {
      Workspace::Saved& saved = stack_.back();
      if (saved.instruction == restores_a_register) {
        registers_[saved.first] = saved.second;
        continue;
      }
      next = saved.instruction;
      if (saved.first != saved.second) {
        subject_.take(saved.first, opposite_of(program_[next - 1].direction));
      }
      at = saved.first;
      if (saved.first == saved.second) {
        stack_.pop_back();
      }
      return true;
    }
    return false;
  }

  bool execute(const Instruction& instruction, std::uint32_t& next, Position& at) {
    const std::uint32_t index = instruction.index;
    switch (instruction.code) {
    case Code::character: return take_one(instruction, at);
    case Code::characters: return take_many(instruction, next, at);
    case Code::anchor: return subject_.has(static_cast<Anchor>(index), at);
    case Code::backreference: return take_again(instruction, at);
    case Code::lookaround: return look_around(instruction, next, at);
    case Code::fork: save_way(instruction.target, at); break;
    case Code::jump: next = instruction.target; break;
    case Code::note_position: set(index, at); break;
    case Code::close_group:
      set(index, std::min(at, registers_[index + 2]));
      set(index + 1, std::max(at, registers_[index + 2]));
      break;
    case Code::clear_groups:
      for (std::uint32_t group = 0; group < instruction.most && spend(1); ++group) {
        set(index + group * registers_of_a_group, unset_register);
      }
      break;
    case Code::begin_loop: set(index, 0); break;
    case Code::loop: choose_round(instruction, next, at); break;
    case Code::end_round:
      // A round that is not required must match something.
      if (registers_[index] >= instruction.least && registers_[index + 1] == at) {
        return false;
      }
      set(index, registers_[index] + 1);
      next = instruction.target;
      break;
    case Code::accept: break;
    }
    return true;
  }

  bool take_one(const Instruction& instruction, Position& at) {
    const CharacterSet& set = sets_[instruction.index];
    Position after = at;
    if (at == subject_.end(instruction.direction) || !spend(set.cost()) ||
        !set.contains(subject_.take(after, instruction.direction), properties_)) {
      return false;
    }
    at = after;
    return true;
  }

  bool take_many(const Instruction& instruction, std::uint32_t next, Position& at) {
    Position shortest = at;
    std::uint32_t count = 0;
    while (count < instruction.most && take_one(instruction, at)) {
      shortest = ++count <= instruction.least ? at : shortest;
    }
    if (at != shortest) {
      save({next, at, shortest});
    }
    return count >= instruction.least;
  }

  // A group that has not matched counts as empty.
  bool take_again(const Instruction& instruction, Position& at) {
    const Direction direction = instruction.direction;
    Position from = registers_[instruction.index];
    Position to = registers_[instruction.index + 1];
    if (from == unset_register) {
      return true;
    }
    if (direction == Direction::backward) {
      std::swap(from, to);
    }
    while (from != to) {
      if (at == subject_.end(direction) || !spend(1) ||
          subject_.take(from, direction) != subject_.take(at, direction)) {
        return false;
      }
    }
    return true;
  }

  void choose_round(const Instruction& instruction, std::uint32_t& next, Position at) {
    const std::uint32_t rounds = registers_[instruction.index];
    if (rounds < instruction.least) {
      return;
    }
    if (rounds >= instruction.most) {
      next = instruction.target;
    } else if (instruction.flag) {
      save_way(instruction.target, at);
    } else {
      save_way(std::exchange(next, instruction.target), at);
    }
  }

  // No other way through it is tried later, but its groups stay set until the match goes back.
  bool look_around(const Instruction& instruction, std::uint32_t& next, Position at) {
    const auto base = static_cast<std::ptrdiff_t>(stack_.size());
    const bool matches = run(std::exchange(next, instruction.target), at);
    const auto is_way = [](const Workspace::Saved& saved) {
      return saved.instruction != restores_a_register;
    };
    stack_.erase(std::remove_if(stack_.begin() + base, stack_.end(), is_way), stack_.end());
    return matches != instruction.flag;
  }

  std::span<const Instruction> program_;
  std::span<const CharacterSet> sets_;
  const Subject& subject_;
  PropertyWorkspace& properties_;
  std::vector<Workspace::Saved>& stack_;
  std::vector<std::uint32_t>& registers_;
  std::size_t& steps_;
};

std::optional<bool> Backtracker::search(const Syntax& syntax, const Subject& subject,
                                        Workspace& workspace, std::size_t& steps) const {
  steps -= std::min<std::size_t>(steps, registers_ / 16);
  workspace.stack.clear();
  workspace.registers.assign(registers_, unset_register);
  const bool is_anchored = program_.front().code == Code::anchor &&
                           static_cast<Anchor>(program_.front().index) == Anchor::start;
  Match match(program_, syntax, subject, workspace, steps);
  Position at = 0;
  bool is_found = match.run(0, at);
  while (!is_found && !match.gave_up && !is_anchored && at != subject.size()) {
    subject.take(at, Direction::forward);
    is_found = match.run(0, at);
  }
  if (workspace.stack.capacity() > most_saved_ways_kept) {
    workspace.stack = std::vector<Workspace::Saved>();
  }
  return match.gave_up ? std::nullopt : std::optional(is_found);
}

} // namespace bulkhead::schema::regex

// Matches as JavaScript's standard describes it: try one way, and go back for the next.
//
// It is quick on the short texts of most calls, and the only way to match a backreference. But it
// may take exponential time, and memory for each round of a loop, so it gives up at a limit.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "schema/regex/syntax.hpp"

namespace bulkhead::schema::regex {

// What a match needs. Whoever keeps it for the next match saves the allocations.
struct Workspace {
  // A way that is still to try, or a register's earlier value.
  struct Saved {
    std::uint32_t instruction;
    std::uint32_t first;
    std::uint32_t second;
  };

  std::vector<Saved> stack;
  std::vector<std::uint32_t> registers;
  PropertyWorkspace properties;
};

class Backtracker {
public:
  explicit Backtracker(const Syntax& syntax);

  // `syntax` is the constructor's. It takes its steps from `steps`, and gives nothing if they, or
  // the 48 MiB that its stack may have, do not suffice.
  std::optional<bool> search(const Syntax& syntax, const Subject& subject, Workspace& workspace,
                             std::size_t& steps) const;

private:
  class Match;

  enum class Code : std::uint8_t {
    character,
    characters, // as many as there are, with one entry on the stack for all
    anchor,
    fork,
    jump,
    note_position,
    close_group,
    clear_groups,
    backreference,
    begin_loop,
    loop,
    end_round,
    lookaround,
    accept
  };

  struct Instruction {
    Code code;
    Direction direction = Direction::forward;
    bool flag = false;        // a loop is greedy; a lookaround is negated
    std::uint32_t index = 0;  // a set, an anchor or a register
    std::uint32_t target = 0; // an instruction
    std::uint32_t least = 0;
    std::uint32_t most = 0;
  };

  void compile(const Term& term, Direction direction);
  void compile_choice(const Term& term, Direction direction);
  void compile_repeat(const Term& term, Direction direction);
  std::uint32_t emit(Instruction instruction);
  void aim_here(std::uint32_t instruction);

  std::vector<Instruction> program_;
  bool keeps_groups_;
  std::uint32_t registers_;
};

} // namespace bulkhead::schema::regex

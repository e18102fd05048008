#include "os/posix/sandbox/bpf_program.hpp"

#include <linux/seccomp.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>

namespace bulkhead::os::bpf {
namespace {

using Code = std::vector<sock_filter>;

constexpr std::uint32_t low_half = std::endian::native == std::endian::little ? 0 : 4;
constexpr std::uint32_t high_half = 4 - low_half;

std::uint32_t offset_of_argument(int argument) {
  return static_cast<std::uint32_t>(offsetof(seccomp_data, args) + argument * 8);
}

sock_filter step(unsigned code, std::size_t value, std::size_t if_so = 0, std::size_t if_not = 0) {
  return {static_cast<std::uint16_t>(code), static_cast<std::uint8_t>(if_so),
          static_cast<std::uint8_t>(if_not), static_cast<std::uint32_t>(value)};
}

// It goes on if the test holds, and else skips so many steps.
sock_filter check(const Test& test, std::size_t skipped) {
  switch (test.relation) {
  case Test::Is::equal: return step(BPF_JMP | BPF_JEQ, test.value, 0, skipped);
  case Test::Is::different: return step(BPF_JMP | BPF_JEQ, test.value, skipped, 0);
  case Test::Is::at_least: return step(BPF_JMP | BPF_JGE, test.value, 0, skipped);
  case Test::Is::at_most: break;
  }
  return step(BPF_JMP | BPF_JGT, test.value, skipped, 0);
}

std::vector<Tests> is_in_any(std::uint32_t offset, const std::vector<Range>& ranges) {
  std::vector<Tests> choices;
  for (const Range& range : ranges) {
    for (std::uint64_t first = range.first; first <= range.last;) {
      const std::uint64_t last = std::min(range.last, first | UINT32_MAX);
      choices.push_back(
          {{offset + high_half, UINT32_MAX, Test::Is::equal, std::uint32_t(first >> 32U)},
           {offset + low_half, UINT32_MAX, Test::Is::at_least, std::uint32_t(first)},
           {offset + low_half, UINT32_MAX, Test::Is::at_most, std::uint32_t(last)}});
      first = last + 1;
    }
  }
  return choices;
}

// Calls with neighbouring numbers and the same code.
struct Run {
  long first;
  Code code;
};

// A binary search for the call's number, which has been loaded.
Code search(std::span<const Run> runs) {
  if (runs.size() == 1) {
    return runs.front().code;
  }
  const std::size_t middle = runs.size() / 2;
  const Code lower = search(runs.first(middle));
  const Code upper = search(runs.subspan(middle));
  const auto bound = static_cast<std::size_t>(runs[middle].first);
  Code code = lower.size() <= UINT8_MAX ? Code{step(BPF_JMP | BPF_JGE, bound, lower.size(), 0)}
                                        : Code{step(BPF_JMP | BPF_JGE, bound, 0, 1),
                                               step(BPF_JMP | BPF_JA, lower.size())};
  code.insert(code.end(), lower.begin(), lower.end());
  code.insert(code.end(), upper.begin(), upper.end());
  return code;
}

} // namespace

Test is(int argument, std::uint32_t value) {
  return has_bits(argument, UINT32_MAX, value);
}

Test has_bits(int argument, std::uint32_t mask, std::uint32_t bits) {
  return {offset_of_argument(argument) + low_half, mask, Test::Is::equal, bits};
}

Test has_any_of(int argument, std::uint32_t bits) {
  return {offset_of_argument(argument) + low_half, bits, Test::Is::different, 0};
}

Tests is_null(int argument) {
  return {is(argument, 0),
          {offset_of_argument(argument) + high_half, UINT32_MAX, Test::Is::equal, 0}};
}

std::vector<Tests> points_into(int argument, const std::vector<Range>& ranges) {
  return is_in_any(offset_of_argument(argument), ranges);
}

std::vector<Tests> is_made_from(const std::vector<Range>& ranges) {
  return is_in_any(offsetof(seccomp_data, instruction_pointer), ranges);
}

void Program::add(Calls calls, std::uint32_t action, const Tests& tests) {
  // It is built from its end, since a failed test skips all the rest.
  Code rule{step(BPF_RET, action)};
  for (std::size_t left = tests.size(); left-- != 0;) {
    const Test& test = tests[left];
    rule.insert(rule.begin(), check(test, rule.size()));
    if (test.mask != UINT32_MAX) {
      rule.insert(rule.begin(), step(BPF_ALU | BPF_AND, test.mask));
    }
    rule.insert(rule.begin(), step(BPF_LD | BPF_ABS, test.offset));
  }
  for (const long call : calls) {
    if (tests.empty()) {
      last_actions_.emplace(call, action);
    } else if (!last_actions_.contains(call)) {
      rules_[call].insert(rules_[call].end(), rule.begin(), rule.end());
    }
  }
}

Code Program::assemble(std::uint32_t architecture) const {
  const auto end_of = [](const auto& by_call) {
    return by_call.empty() ? 0 : by_call.rbegin()->first + 1;
  };
  const long end = std::max({first_recent_call_, end_of(rules_), end_of(last_actions_)});
  std::vector<Run> runs;
  for (long call = 0; call <= end; ++call) {
    const auto rules = rules_.find(call);
    const auto last = last_actions_.find(call);
    const std::uint32_t action = last != last_actions_.end() ? last->second
                                 : call < first_recent_call_ ? otherwise_
                                                             : if_recent_;
    if (rules != rules_.end() || runs.empty() || runs.back().code.size() != 1 ||
        runs.back().code.front().k != action) {
      runs.push_back({call, rules != rules_.end() ? rules->second : Code()});
      runs.back().code.push_back(step(BPF_RET, action));
    }
  }
  Code code{step(BPF_LD | BPF_ABS, offsetof(seccomp_data, arch)),
            step(BPF_JMP | BPF_JEQ, architecture, 1, 0), step(BPF_RET, SECCOMP_RET_KILL_PROCESS),
            step(BPF_LD | BPF_ABS, offsetof(seccomp_data, nr))};
  const Code rest = search(runs);
  code.insert(code.end(), rest.begin(), rest.end());
  return code;
}

} // namespace bulkhead::os::bpf

// Turns rules about system calls into the program of a seccomp filter.
//
// libseccomp cannot test where a call comes from, or whether a pointer is within a range, and it
// takes as long to build our filter as all the rest of a helper's start.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <vector>

namespace bulkhead::os::bpf {

// On 32 bits of `struct seccomp_data`.
struct Test {
  enum class Is : std::uint8_t { equal, different, at_least, at_most };

  std::uint32_t offset;
  std::uint32_t mask;
  Is relation;
  std::uint32_t value;
};

// All must hold.
using Tests = std::vector<Test>;

// The kernel looks only at the low half of an int.
Test is(int argument, std::uint32_t value);
Test has_bits(int argument, std::uint32_t mask, std::uint32_t bits);
Test has_any_of(int argument, std::uint32_t bits);
Tests is_null(int argument);

struct Range {
  std::uint64_t first;
  std::uint64_t last;
};

// One of the lists holds if it is so.
std::vector<Tests> points_into(int argument, const std::vector<Range>& ranges);
std::vector<Tests> is_made_from(const std::vector<Range>& ranges);

class Program {
public:
  using Calls = std::initializer_list<long>;

  // The actions for a call that no rule matches: below `first_recent_call`, and from there on.
  Program(std::uint32_t otherwise, long first_recent_call, std::uint32_t if_recent)
      : otherwise_(otherwise), first_recent_call_(first_recent_call), if_recent_(if_recent) {}

  // Of a call's rules, the first that matches counts.
  void add(Calls calls, std::uint32_t action, const Tests& tests = {});

  // A call of another `architecture`, whose numbers mean other things, kills the process.
  [[nodiscard]] std::vector<sock_filter> assemble(std::uint32_t architecture) const;

private:
  std::uint32_t otherwise_;
  long first_recent_call_;
  std::uint32_t if_recent_;
  std::map<long, std::vector<sock_filter>> rules_;
  std::map<long, std::uint32_t> last_actions_; // of rules without a test
};

} // namespace bulkhead::os::bpf

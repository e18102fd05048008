// The calls that `bulkhead check` makes in each trial, and what it expects of their answers.
#pragma once

#include "trials.hpp"

namespace bulkhead::cli {

struct CheckCall {
  std::string service;
  std::string method;
  bh::Value arguments;
  bh::Value described; // the method's description, or null
};

struct CheckCalls {
  std::vector<CheckCall> calls;

  // For each described method that gets no call: "<service>.<method>: <why>".
  std::vector<std::string> left_out;
};

// The author's calls. With `may_make_up`, also those derived from the description, and one of a
// method that no plugin has.
CheckCalls plan_calls(const CheckedPlugin& checked, bh::View description, bool may_make_up);

struct CheckAnswer {
  std::vector<bh::Value> items;
  bh::Result<bh::Value> reply;
};

// A method that yields gets a part of the timeout, and is cancelled after its first items.
CheckAnswer make_call(const bh::Host& host, const CheckedPlugin& checked, const CheckCall& planned);

// Reports an answer that contradicts the method's description.
void check_answer(const CheckedPlugin& checked, const CheckCall& call, const CheckAnswer& whole);

} // namespace bulkhead::cli

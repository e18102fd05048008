// The list that each of `doctor`'s checks adds to. Repairs go through it too, so that none is made
// unasked, and none is reported before a second look has confirmed it.
#pragma once

#include <bulkhead/bulkhead.hpp>
#include <bulkhead/cpp/report_view.hpp>

#include <functional>
#include <string>
#include <vector>

namespace bulkhead::cli {

struct Finding {
  enum Level { ok, note, fixed, problem };

  std::string check; // a word for what was examined, such as "locks"
  Level level;
  std::string message;
  std::string fix{};
};

struct Repair {
  std::function<bh::Result<void>()> make;
  std::function<bool()> is_fixed; // looks again, and says whether the problem is gone
  std::string done;               // the message if it is
  std::string fix_if_ignored{};   // the advice if `make` succeeded and it is not
};

class Findings {
public:
  explicit Findings(bool repairs_wanted) : repairs_wanted_(repairs_wanted) {}

  void add(Finding finding) { all_.push_back(std::move(finding)); }

  // Adds an `ok`, unless the latest finding is of this check.
  void add_ok_if_none(const std::string& check, const std::string& message);

  // Adds the cause that a plugin's entry in the report has. Returns whether it has none.
  bool check_plugin(const std::string& check, bh::PluginView plugin);

  // Makes the repair if repairs are wanted, and adds how it went. Otherwise adds the finding.
  void repair(Finding finding, const Repair& remedy);

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }

private:
  bool repairs_wanted_;
  std::vector<Finding> all_;
};

} // namespace bulkhead::cli

// The files that each boot leaves in <home>/.bulkhead. Its *stem* is "<number>-<random>".
//
//   reports/<stem>.json   its report
//   reports/<stem>.live   locked while it runs, and removed when it stops in order
//   flights/<stem>        its flight record, removed likewise
//   last-good             the stem of the newest boot that was ready when it stopped in order
#pragma once

#include <set>
#include <string>

#include "base/result.hpp"

namespace bulkhead {

// How many reports of ended instances are kept, beside the last good one.
inline constexpr std::size_t reports_kept = 5;

class StoredFiles {
public:
  using Stems = std::set<std::string, std::greater<>>; // newest first

  enum class Life { runs, left_its_marker, no_marker };

  explicit StoredFiles(const std::string& home) : directory_(home + "/.bulkhead") {}

  [[nodiscard]] std::string reports() const { return directory_ + "/reports"; }
  [[nodiscard]] std::string flights() const { return directory_ + "/flights"; }
  [[nodiscard]] std::string last_good() const { return directory_ + "/last-good"; }
  [[nodiscard]] std::string report(const std::string& stem, const char* suffix = ".json") const {
    return reports() + "/" + stem + suffix;
  }
  [[nodiscard]] std::string flight(const std::string& stem) const { return flights() + "/" + stem; }

  [[nodiscard]] Result<Stems> list() const;
  [[nodiscard]] Result<Life> life_of(const std::string& stem) const;
  [[nodiscard]] std::string last_good_stem() const;
  void prune(const Stems& stems) const;

  static std::string new_stem(const Stems& stems);

private:
  std::string directory_;
};

} // namespace bulkhead

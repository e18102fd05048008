// Sessions as a table for a terminal.
#pragma once

#include <bulkhead/cpp/value.hpp>

namespace bulkhead::cli {

class SessionTable {
public:
  // Sizes its columns by the first page of rows.
  explicit SessionTable(bh::View rows);

  [[nodiscard]] std::string heading() const;
  [[nodiscard]] std::string line(bh::View row) const;

private:
  std::size_t id_width_ = 2;
  std::size_t directory_width_ = 9;
};

} // namespace bulkhead::cli

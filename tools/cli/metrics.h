#pragma once

#include <fstream>

#include "tools/api/results.h"

namespace settle::cli {

// A CSV file with a row for each epoch. It is opened at the first row, so a run that is refused leaves it
// alone.
class MetricsFile {
 public:
  // A run that is resumed keeps the rows of its earlier epochs. Both throw DataError.
  MetricsFile(std::filesystem::path path, bool resumed);
  void add(const EpochResult& epoch);

 private:
  // The header, and the rows that stay.
  std::string beginning(const std::string& header, int64_t epoch) const;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  bool resumed_;
  std::ofstream file_;
};

}  // namespace settle::cli

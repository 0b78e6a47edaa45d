#pragma once

#include <fstream>

#include "tools/api/results.h"

namespace settle::cli {

// A CSV file with a row for each epoch. It is opened at the first row, so a run that is refused leaves it
// alone.
class MetricsFile {
 public:
  // A run that is resumed adds to what is there.
  MetricsFile(std::filesystem::path path, bool resumed) : path_(std::move(path)), resumed_(resumed) {}

  // Throws DataError.
  void add(const EpochResult& epoch);

 private:
  std::filesystem::path path_;
  bool resumed_;
  std::ofstream file_;
};

}  // namespace settle::cli

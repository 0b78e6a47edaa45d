#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "runtime/data/error.h"

namespace settle::data::testing {

using Values = std::vector<double>;

inline std::filesystem::path fixture(const std::string& name) {
  return std::filesystem::path(SETTLE_SOURCE_DIR) / "tests/data/fixtures" / name;
}

// A folder that lasts for one test.
class Scratch {
 public:
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "settle-data-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    folder_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(folder_); }

  const std::filesystem::path& folder() const { return folder_; }

  std::filesystem::path write(const std::string& name, const std::string& contents) const {
    std::filesystem::path path = folder_ / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << contents;
    return path;
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace settle::data::testing

#define CHECK_REFUSED(expression, message) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(message), ::settle::data::DataError)

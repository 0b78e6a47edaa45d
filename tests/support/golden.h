// A golden file is a list of cases: "=== title", a program, "---", and then what the compiler should say.
// SETTLE_UPDATE_GOLDENS=1 rewrites the file with what it says now.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

namespace settle::test {

inline void check_goldens(const std::filesystem::path& path,
                          const std::function<std::string(const std::string& source)>& compile) {
  struct Case {
    std::string title;
    std::string source;
    std::string expected;
  };
  std::vector<Case> cases;
  std::ifstream file(path);
  std::string* part = nullptr;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("=== ")) {
      part = &cases.emplace_back(Case{.title = line}).source;
      continue;
    }
    REQUIRE(part);
    if (line == "---") {
      part = &cases.back().expected;
    } else {
      *part += line + "\n";
    }
  }
  REQUIRE(!cases.empty());

  const bool update = std::getenv("SETTLE_UPDATE_GOLDENS") != nullptr;
  std::string refreshed;
  for (const Case& test : cases) {
    INFO(path.filename().string(), ": ", test.title);
    const std::string text = compile(test.source);
    if (!update) CHECK(text == test.expected);
    refreshed += test.title + "\n" + test.source + "---\n" + text;
  }
  if (update) std::ofstream(path) << refreshed;
}

}  // namespace settle::test

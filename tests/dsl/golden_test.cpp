// Each file of golden/ is a list of cases: "=== title", a program, "---", and then its checked tree or its
// diagnostics. SETTLE_UPDATE_GOLDENS=1 rewrites the files with what the compiler says now.
#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "dsl/load.h"
#include "tests/dsl/print.h"

namespace settle::dsl {
namespace {

namespace fs = std::filesystem;

struct Case {
  std::string title;
  std::string source;
  std::string expected;
};

std::vector<Case> read_cases(const fs::path& path) {
  std::vector<Case> cases;
  std::ifstream file(path);
  std::string* part = nullptr;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("=== ")) {
      part = &cases.emplace_back(Case{.title = line}).source;
    } else if (line == "---") {
      part = &cases.back().expected;
    } else {
      REQUIRE(part);
      *part += line + "\n";
    }
  }
  return cases;
}

struct Outcome {
  bool accepted = false;
  std::string text;
};

Outcome compile(const std::string& source) {
  try {
    return {true, print(*load_text(source, "t.ign"))};
  } catch (const CompileError& error) {
    return {false, error.what()};
  }
}

TEST_CASE("goldens") {
  const bool update = std::getenv("SETTLE_UPDATE_GOLDENS") != nullptr;
  for (const fs::directory_entry& entry : fs::directory_iterator(SETTLE_SOURCE_DIR "/tests/dsl/golden")) {
    const std::vector<Case> cases = read_cases(entry.path());
    REQUIRE(!cases.empty());
    std::string refreshed;
    for (const Case& test : cases) {
      INFO(entry.path().filename().string(), ": ", test.title);
      const Outcome outcome = compile(test.source);
      // A refresh must not turn a refusal into an acceptance unseen.
      CHECK(outcome.accepted == (entry.path().stem() == "accepted"));
      if (!update) CHECK(outcome.text == test.expected);
      refreshed += test.title + "\n" + test.source + "---\n" + outcome.text;
    }
    if (update) std::ofstream(entry.path()) << refreshed;
  }
}

TEST_CASE("the programs in the language reference are accepted") {
  std::ifstream page(SETTLE_SOURCE_DIR "/docs/language.md");
  int programs = 0;
  for (std::string line; std::getline(page, line);) {
    if (line != "```ign") continue;
    std::string source;
    while (std::getline(page, line) && line != "```") source += line + "\n";
    CHECK(load_text(source)->warnings.empty());
    ++programs;
  }
  CHECK(programs > 0);
}

}  // namespace
}  // namespace settle::dsl

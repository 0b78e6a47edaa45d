// Each file of golden/ is a list of cases: "=== title", a program, "---", and then its checked tree or its
// diagnostics. SETTLE_UPDATE_GOLDENS=1 rewrites the files with what the compiler says now.
#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "dsl/load.h"
#include "tests/dsl/print.h"
#include "tests/support/golden.h"

namespace settle::dsl {
namespace {

namespace fs = std::filesystem;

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
  for (const fs::directory_entry& entry : fs::directory_iterator(SETTLE_SOURCE_DIR "/tests/dsl/golden")) {
    test::check_goldens(entry.path(), [&](const std::string& source) {
      const Outcome outcome = compile(source);
      // A refresh must not turn a refusal into an acceptance unseen.
      CHECK(outcome.accepted == (entry.path().stem() == "accepted"));
      return outcome.text;
    });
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

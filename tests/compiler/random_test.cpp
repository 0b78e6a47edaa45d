// SETTLE_RANDOM=COUNT[,FIRST] sets how many programs are tried, and the first seed. The first failure is
// shrunk, except in a long run: SETTLE_RANDOM=1,SEED then does that.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <map>
#include <sstream>

#include "tests/compiler/trial.h"

namespace settle::test {
namespace {

constexpr uint64_t kUsualCount = 300;

void check_coverage(std::map<std::string, uint64_t> features, uint64_t count) {
  for (const char* name : {"Apply", "Relax", "Evaluate", "Gradient", "Update", "Train", "converged",
                           "stepped", "step_limit", "gram", "slice", "merge", "sort", "without-sample-lanes",
                           "without-unit-lanes", "exact", "exact_if_held", "learning_signal"}) {
    CHECK_MESSAGE(features[name] > 0, std::string(name));
  }
  // Each of these hides something from the comparison, so must stay rare.
  for (const char* name : {"refused", "redrawn", "not_finite", "diverged"})
    CHECK_MESSAGE(features[name] < count / 10, std::string(name));
}

TEST_CASE("random programs agree with the interpreter and with finite differences") {
  uint64_t count = kUsualCount;
  uint64_t first = 0;
  char comma = 0;
  if (const char* asked = std::getenv("SETTLE_RANDOM")) std::istringstream(asked) >> count >> comma >> first;
  std::map<std::string, uint64_t> features;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    Trial trial = random_trial(seed);
    const Outcome outcome = attempt(trial);
    if (outcome.kind == Outcome::Kind::Refused) {
      ++features["refused"];
      MESSAGE("seed ", seed, " is refused: ", outcome.text);
    } else if (outcome.kind == Outcome::Kind::Agreed) {
      std::istringstream words(outcome.text);
      for (std::string word; words >> word;) ++features[word];
    } else if (++features["failed"] == 1 && count <= kUsualCount) {
      trial = shrink(trial);
      FAIL_CHECK(attempt(trial).text, "\n", describe(trial));
    } else {
      FAIL_CHECK("seed ", seed, ": ", outcome.text);
    }
  }
  MESSAGE(fmt::format("{} programs: {}", count, features));
  if (count >= kUsualCount) check_coverage(features, count);
}

}  // namespace
}  // namespace settle::test

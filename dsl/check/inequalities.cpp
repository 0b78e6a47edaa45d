// Fourier-Motzkin elimination, with each inequality tightened to whole numbers. Dropping an inequality can
// only lose a proof, so one that would overflow is dropped.
#include "dsl/check/inequalities.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <optional>

namespace settle::dsl {
namespace {

constexpr int64_t kMaxMagnitude = int64_t{1} << 62;

// For each row of coefficients, the strongest constant.
class System {
 public:
  void add(Inequality row) {
    int64_t divisor = 0;
    for (const int64_t coefficient : row.coefficients) divisor = std::gcd(divisor, coefficient);
    if (divisor == 0) {
      contradiction = contradiction || row.constant < 0;
      return;
    }
    for (int64_t& coefficient : row.coefficients) coefficient /= divisor;
    const int64_t floored = row.constant / divisor - (row.constant % divisor < 0 ? 1 : 0);
    int64_t& constant = rows.emplace(std::move(row.coefficients), floored).first->second;
    constant = std::min(constant, floored);
  }

  std::map<std::vector<int64_t>, int64_t> rows;
  bool contradiction = false;
};

// The sum of multiples of two rows in which the variable cancels.
std::optional<Inequality> cancel(const Inequality& lower, const Inequality& upper, size_t variable) {
  const __int128 lower_factor = -upper.coefficients[variable];
  const __int128 upper_factor = lower.coefficients[variable];
  bool fits = true;
  const auto mix = [&](int64_t a, int64_t b) {
    const __int128 sum = lower_factor * a + upper_factor * b;
    fits = fits && sum < kMaxMagnitude && sum > -kMaxMagnitude;
    return static_cast<int64_t>(sum);
  };
  Inequality result{lower.coefficients, mix(lower.constant, upper.constant)};
  std::ranges::transform(lower.coefficients, upper.coefficients, result.coefficients.begin(), mix);
  return fits ? std::optional(std::move(result)) : std::nullopt;
}

System eliminate(const System& system, size_t variable, int64_t& effort) {
  System result;
  std::vector<Inequality> lowers;
  std::vector<Inequality> uppers;
  for (const auto& [coefficients, constant] : system.rows) {
    effort -= std::ssize(coefficients);
    if (coefficients[variable] == 0) {
      result.add({coefficients, constant});
    } else {
      (coefficients[variable] > 0 ? lowers : uppers).push_back({coefficients, constant});
    }
  }
  for (const Inequality& lower : lowers) {
    for (const Inequality& upper : uppers) {
      effort -= std::ssize(lower.coefficients);
      if (effort <= 0) return result;
      if (std::optional<Inequality> row = cancel(lower, upper, variable)) result.add(*std::move(row));
    }
  }
  return result;
}

}  // namespace

bool contradictory(std::vector<Inequality> system, int64_t& effort) {
  size_t variables = 0;
  for (const Inequality& row : system) variables = std::max(variables, row.coefficients.size());
  effort -= static_cast<int64_t>(variables * system.size());
  if (effort <= 0) return false;
  System rest;
  for (Inequality& row : system) {
    row.coefficients.resize(variables);
    rest.add(std::move(row));
  }
  for (size_t variable = 0; variable < variables && !rest.contradiction && effort > 0; ++variable) {
    rest = eliminate(rest, variable, effort);
  }
  return rest.contradiction;
}

}  // namespace settle::dsl

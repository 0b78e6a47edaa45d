// Shows that linear inequalities have no solution in whole numbers.
#pragma once

#include <cstdint>
#include <vector>

namespace settle::dsl {

// constant + the sum of coefficients[k] * variable k >= 0. Missing coefficients are 0.
struct Inequality {
  std::vector<int64_t> coefficients;
  int64_t constant = 0;
};

// True is a proof; false means only that none was found. Takes what it does from `effort`, and gives up at 0.
bool contradictory(std::vector<Inequality> system, int64_t& effort);

}  // namespace settle::dsl

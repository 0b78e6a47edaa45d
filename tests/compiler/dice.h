// Seeded choices that are the same with any standard library.
#pragma once

#include <cmath>
#include <random>
#include <vector>

namespace settle::test {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t below(int64_t bound) { return static_cast<int64_t>(engine_() % bound); }
  bool one_in(int64_t count) { return below(count) == 0; }
  double uniform(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(engine_() >> 11U), -53);
  }
  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(std::ssize(values))];
  }
  template <class Value>
  Value pick(const std::vector<Value>& values) {
    return values[below(std::ssize(values))];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace settle::test

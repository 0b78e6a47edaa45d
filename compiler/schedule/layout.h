// Where the elements of an array lie in memory.
#pragma once

#include <vector>

#include "compiler/expr/expr.h"

namespace settle::schedule {

// Dimensions are an array's axes, and this one for the samples of a batch.
constexpr int kRow = -1;

// A value for each dimension.
template <class T>
class PerDimension {
 public:
  PerDimension() = default;
  PerDimension(size_t rank, T value) : values_(rank + 1, value) {}
  T& operator[](int dimension) { return values_[dimension + 1]; }
  const T& operator[](int dimension) const { return values_[dimension + 1]; }
  int rank() const { return int(values_.size()) - 1; }
  auto operator<=>(const PerDimension&) const = default;

 private:
  std::vector<T> values_;
};

// Position i is at (i / block) * step + i % block.
struct Stride {
  int64_t step = 0;
  int64_t block = 1;
  auto operator<=>(const Stride&) const = default;
};

struct Layout {
  ir::Shape shape;
  bool per_sample = false;
  PerDimension<Stride> strides;
  int64_t size = 1;     // in Reals; for each sample if per_sample
  int fastest = kRow;   // the dimension whose neighbours are neighbours in memory
  bool padded = false;  // whole vectors may be read and written along it, past its end
  auto operator<=>(const Layout&) const = default;

  // Row-major without gaps, as the caller's arrays are.
  static Layout dense(ir::Shape shape, bool per_sample);
  // Row-major, with the last axis padded to whole vectors.
  static Layout rows(ir::Shape shape, bool per_sample, int lanes);
  // Each element holds `block` samples side by side.
  static Layout interleaved(ir::Shape shape, int64_t block);
  // A shared array cut along one axis into panels of `width`, each of which is contiguous.
  static Layout panels(ir::Shape shape, int axis, int64_t width);
};

inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

// The width of the vectors that run along an axis: a short axis gets short ones.
int lanes_along(int64_t extent, int machine_lanes);

}  // namespace settle::schedule

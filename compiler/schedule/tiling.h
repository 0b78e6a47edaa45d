// The cost model: what the lanes of a vector run over, and which block of a reduction stays in registers.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "compiler/schedule/layout.h"
#include "compiler/schedule/schedule.h"

namespace settle::schedule {

// How a whole kernel holds its samples. Loops take `row_block` of them at a time.
struct Policy {
  Options options;
  bool sample_lanes = false;
  int64_t row_block = 1;

  // The layout that an array is worked out in.
  Layout layout(const ir::Shape& shape, bool per_sample) const;
  // The lanes of vectors along the fastest dimension of that layout.
  int lanes(const ir::Shape& shape, bool per_sample) const;
};

Policy choose_policy(const ir::Graph& graph, const Options& options);

// How a product skips the zeros of one factor. No two blocks then take the same steps, so they cannot share
// loads. Several take a stretch of the steps in turn, while its part of the other factor is in the first
// cache.
struct Skipping {
  ir::Expr factor;
  double density = 1;  // the expected share of it that is not 0
  int scan_lanes = 1;  // of the vectors that look for those
  int64_t stretch = 1;
  int across = kRow;  // the dimension along which blocks take turns
  int64_t blocks = 1;
  ir::Expr ahead;  // the other factor, if its next stretch is to be fetched meanwhile
};

// How one Reduce is worked out. Its dimensions are those of its domain.
struct Tiling {
  int vector = kRow;  // the dimension that vectors run along
  int lanes = 1;
  bool sums_lanes = false;       // that dimension is reduced
  PerDimension<int64_t> unroll;  // for kept dimensions: the block in registers, in vectors along `vector`
  int64_t chains = 1;            // partial results for each element, to hide the latency of adding
  std::optional<Skipping> skipping;
  std::map<ir::Expr, Layout> copies;  // reads that need their array in another layout
  double cycles = 0;                  // for one execution at the expected batch

  int64_t span(int dimension) const {
    return unroll[dimension] * (dimension == vector && !sums_lanes ? lanes : 1);
  }
  // That of the blocks that take turns.
  int64_t reach(int dimension) const {
    return span(dimension) * (skipping && skipping->across == dimension ? skipping->blocks : 1);
  }
};

// `executions` is how often one call works the array out, which decides whether packing pays.
Tiling choose_tiling(ir::Array reduction, const Policy& policy, double executions);

// How a read moves as one axis does.
enum class Access { Fixed, Contiguous, Scattered };
Access access_along(std::span<const ir::Index> subscripts, const ir::Shape& shape, int axis);

}  // namespace settle::schedule

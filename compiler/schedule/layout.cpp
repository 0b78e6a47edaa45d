#include "compiler/schedule/layout.h"

#include <algorithm>
#include <bit>

namespace settle::schedule {
namespace {

// Lays the axes out row-major, with `innermost` Reals for each element. `skipped` is left to the caller.
Layout row_major(ir::Shape shape, bool per_sample, int64_t innermost, int skipped = kRow) {
  Layout layout{.per_sample = per_sample, .strides = {shape.size(), {}}, .size = innermost};
  for (int axis = int(shape.size()) - 1; axis >= 0; --axis) {
    if (axis == skipped) continue;
    layout.strides[axis].step = layout.size;
    layout.size *= shape[axis];
  }
  if (per_sample) layout.strides[kRow].step = layout.size;
  layout.fastest = int(shape.size()) - 1;
  layout.shape = std::move(shape);
  return layout;
}

}  // namespace

int lanes_along(int64_t extent, int machine_lanes) {
  return int(std::min<uint64_t>(machine_lanes, std::bit_ceil(uint64_t(extent))));
}

Layout Layout::dense(ir::Shape shape, bool per_sample) { return row_major(std::move(shape), per_sample, 1); }

Layout Layout::rows(ir::Shape shape, bool per_sample, int lanes) {
  ir::Shape wider = shape;
  if (!shape.empty()) {
    wider.back() = round_up(shape.back(), lanes_along(shape.back(), lanes));
    // Rows a large power of two apart would all fall into a few sets of the cache.
    if (lanes > 1 && wider.back() % 128 == 0) wider.back() += lanes;
  }
  Layout layout = row_major(wider, per_sample, 1);
  layout.shape = std::move(shape);
  layout.padded = true;
  return layout;
}

Layout Layout::interleaved(ir::Shape shape, int64_t block) {
  if (shape.empty()) return rows({}, true, 1);
  Layout layout = row_major(std::move(shape), true, block);
  layout.strides[kRow].block = block;
  layout.size /= block;
  layout.fastest = kRow;
  layout.padded = true;
  return layout;
}

Layout Layout::panels(ir::Shape shape, int axis, int64_t width) {
  Layout layout = row_major(std::move(shape), false, width, axis);
  layout.strides[axis] = {layout.size, width};
  layout.size *= divide_up(layout.shape[axis], width);
  layout.fastest = axis;
  layout.padded = true;
  return layout;
}

}  // namespace settle::schedule

// Copies between layouts, by blocks that are transposed in registers where the fastest dimensions differ.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/schedule/routine.h"

namespace settle::schedule {
namespace {

using L = loops::Op;

// Whether consecutive elements are evenly spaced across all axes, so that the axes can be taken as one.
bool is_flat(const Layout& layout) {
  for (int axis = 0; axis < std::ssize(layout.shape); ++axis) {
    if (layout.strides[axis].block > 1) return false;
    if (axis > 0 && layout.strides[axis - 1].step != layout.strides[axis].step * layout.shape[axis])
      return false;
  }
  return layout.shape.size() > 1;
}

Layout flattened(Layout layout) {
  PerDimension<Stride> strides(1, layout.strides[kRow]);
  strides[0] = layout.strides[int(layout.shape.size()) - 1];
  layout.strides = strides;
  layout.shape = {ir::element_count(layout.shape)};
  if (layout.fastest != kRow) layout.fastest = 0, layout.padded = false;
  return layout;
}

std::vector<Value> transposed(loops::Builder& b, std::vector<Value> rows) {
  const size_t half = rows.size() / 2;
  for (size_t round = 1; round < rows.size(); round *= 2) {
    std::vector<Value> zipped;
    for (size_t k = 0; k < half; ++k) {
      zipped.push_back(b.emit(L::ZipLow, {rows[k], rows[k + half]}));
      zipped.push_back(b.emit(L::ZipHigh, {rows[k], rows[k + half]}));
    }
    rows = std::move(zipped);
  }
  return rows;
}

class CopyEmitter {
 public:
  CopyEmitter(const Copy& copy, const Policy& policy)
      : copy_(copy), from_(copy.from->layout), to_(copy.to->layout), routine_("copy"), b_(routine_.b) {
    if (is_flat(from_) && is_flat(to_)) from_ = flattened(from_), to_ = flattened(to_);
    lanes_ = policy.options.lanes();
    for (const Layout* layout : {&from_, &to_}) {
      const int64_t block = layout->strides[layout->fastest].block;
      if (block > 1) lanes_ = std::min<int>(lanes_, int(block & -block));
    }
    if (!from_.per_sample && from_.shape.empty()) lanes_ = 1;
    point_ = {from_.shape.size(), {b_.integer(0)}};
    for (int d = from_.per_sample ? kRow : 0; d < std::ssize(from_.shape); ++d) order_.push_back(d);
  }

  Routine run() {
    source_ = routine_.environment.pointer(copy_.from);
    target_ = routine_.environment.pointer(copy_.to);
    walk(0);
    const int64_t items = from_.per_sample || order_.empty() ? 1 : divide_up(from_.shape[0], step(0));
    return routine_.finish(fmt::format("copies {}", copy_.to->name), items,
                           4.0 * double(ir::element_count(from_.shape)) / lanes_);
  }

 private:
  int64_t step(int d) const { return d == from_.fastest || d == to_.fastest ? lanes_ : 1; }
  Value extent(int d) { return d == kRow ? routine_.end : b_.integer(from_.shape[d]); }
  bool is_whole(int d) const { return lanes_ == 1 || (d != kRow && from_.shape[d] % lanes_ == 0); }
  Value left(int d) { return is_whole(d) ? -1 : b_.subtract(extent(d), point_[d].base); }

  void walk(size_t level) {
    if (level == order_.size())
      return from_.fastest == to_.fastest || lanes_ == 1 ? move_vector() : move_block();
    const int d = order_[level];
    const bool is_divided = level == 0 && d != kRow;
    b_.loop(is_divided ? b_.multiply(routine_.first, step(d)) : b_.integer(0),
            is_divided ? b_.multiply(routine_.end, step(d)) : extent(d), step(d), d == kRow ? "sample" : "i",
            [&](Value i) {
              point_[d] = {i};
              walk(level + 1);
            });
  }

  void move_vector() {
    const Value count = left(from_.fastest);
    b_.store(b_.load(source_, offset_in(b_, from_, point_), lanes_, count), target_,
             offset_in(b_, to_, point_), count);
  }

  // The count for line `k` of a block, which is 0 if that line is past the end of dimension `across`.
  Value line_count(int along, int across, int64_t k) {
    if (is_whole(across) || k == 0) return left(along);
    const Value exists = b_.emit(L::Less, {b_.integer(k), left(across)});
    return b_.emit(L::Select, {exists, is_whole(along) ? b_.integer(lanes_) : left(along), b_.integer(0)});
  }

  int64_t lines(int across) const {
    return across == kRow ? lanes_ : std::min<int64_t>(lanes_, from_.shape[across]);
  }

  Value line_offset(const Layout& layout, int across, int64_t k) {
    PerDimension<Coordinate> line = point_;
    line[across].offset = k;
    return offset_in(b_, layout, line);
  }

  void move_block() {
    std::vector<Value> block(lanes_, b_.real(0, lanes_));
    for (int64_t k = 0; k < lines(to_.fastest); ++k) {
      block[k] = b_.load(source_, line_offset(from_, to_.fastest, k), lanes_,
                         line_count(from_.fastest, to_.fastest, k));
    }
    block = transposed(b_, std::move(block));
    for (int64_t k = 0; k < lines(from_.fastest); ++k) {
      b_.store(block[k], target_, line_offset(to_, from_.fastest, k),
               line_count(to_.fastest, from_.fastest, k));
    }
  }

  const Copy& copy_;
  Layout from_;
  Layout to_;
  RoutineBuilder routine_;
  loops::Builder& b_;
  int lanes_ = 1;
  Value source_ = -1;
  Value target_ = -1;
  std::vector<int> order_;
  PerDimension<Coordinate> point_;
};

}  // namespace

Routine emit_copy(const Copy& copy, const Policy& policy) { return CopyEmitter(copy, policy).run(); }

Routine emit_swap(const Buffer& buffer, const Policy& policy) {
  RoutineBuilder routine("swap");
  loops::Builder& b = routine.b;
  const Layout& layout = buffer.layout;
  const Value pointer = routine.environment.pointer(&buffer);
  const auto start_of = [&](Value sample) {
    PerDimension<Coordinate> point(layout.shape.size(), {b.integer(0)});
    point[kRow] = {sample};
    return offset_in(b, layout, point);
  };
  const int64_t spacing = layout.strides[kRow].block;
  const int widest = std::min(policy.options.lanes(), 4);
  const int lanes = spacing > 1 ? 1 : int(std::min<int64_t>(layout.size & -layout.size, widest));
  const Value one = start_of(routine.first);
  const Value other = start_of(routine.end);
  b.loop(b.integer(0), b.integer(layout.size * spacing), lanes * spacing, "i", [&](Value i) {
    const Value kept = b.load(pointer, b.add(one, i), lanes);
    b.store(b.load(pointer, b.add(other, i), lanes), pointer, b.add(one, i));
    b.store(kept, pointer, b.add(other, i));
  });
  return routine.finish("exchanges two samples", 1, 0);
}

}  // namespace settle::schedule

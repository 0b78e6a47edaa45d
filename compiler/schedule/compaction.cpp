#include "compiler/schedule/compaction.h"

#include <algorithm>

namespace settle::schedule {
namespace {

using L = loops::Op;

Value is_active(loops::Builder& b, Value flags, Value row) {
  return b.emit(L::NotEqual, {b.load(flags, row, 1), b.real(0)});
}

}  // namespace

Value count_active(loops::Builder& b, Value flags, Value rows) {
  const Value count = b.variable(b.integer(0), "active");
  b.loop(b.integer(0), rows, 1, "sample", [&](Value row) {
    b.set(count,
          b.add(b.get(count), b.emit(L::Select, {is_active(b, flags, row), b.integer(1), b.integer(0)})));
  });
  return b.get(count);
}

Compaction::Compaction(loops::Builder& builder, const Plan& plan, const Repeat& repeat, Value rows, Swap swap)
    : b_(builder),
      row_block_(plan.policy.row_block),
      swap_(std::move(swap)),
      rows_(rows),
      logged_(b_.variable(b_.integer(0), "exchanges")),
      log_(b_.allocate(2 * plan.module.tile_rows)) {
  // Only what outlives a trip has to move: the carries, and what the loop reads but never writes.
  const Footprint touched = footprint(repeat);
  for (Buffer* buffer : touched.all()) {
    const bool outlives =
        std::ranges::count(repeat.carries, buffer) > 0 || std::ranges::count(touched.written, buffer) == 0;
    if (buffer->layout.per_sample && outlives) buffers_.push_back(buffer);
  }
}

void Compaction::exchange(Value one, Value other) {
  for (const Buffer* buffer : buffers_) swap_(*buffer, one, other);
}

void Compaction::compact(Value flags, Value active) {
  const Value rows = b_.get(rows_);
  b_.when(b_.emit(L::Less, {rounded_up(b_, active, row_block_), rows}), [&] {
    const Value donor = b_.variable(active, "donor");
    b_.loop(b_.integer(0), active, 1, "sample", [&](Value hole) {
      b_.when(b_.emit(L::Not, {is_active(b_, flags, hole)}), [&] {
        b_.loop(b_.get(donor), rows, 1, "later", [&](Value row) {
          b_.set(donor, row);
          b_.when(is_active(b_, flags, row), [&] { b_.leave(); });
        });
        const Value entry = b_.get(logged_);
        exchange(hole, b_.get(donor));
        b_.store(b_.emit(L::ToReal, {hole}), log_, entry);
        b_.store(b_.emit(L::ToReal, {b_.get(donor)}), log_, b_.add(entry, int64_t{1}));
        b_.set(logged_, b_.add(entry, int64_t{2}));
      });
    });
    b_.set(rows_, active);
  });
}

void Compaction::restore_order() {
  const Value end = b_.get(logged_);
  b_.loop(b_.integer(0), end, 2, "undone", [&](Value undone) {
    const auto entry = [&](int64_t back) {
      return b_.emit(L::ToInteger, {b_.load(log_, b_.add(b_.subtract(end, undone), -back), 1)});
    };
    const Value one = entry(2);
    exchange(one, entry(1));
  });
}

}  // namespace settle::schedule

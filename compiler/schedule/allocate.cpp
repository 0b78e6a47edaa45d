#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>
#include <utility>

#include "compiler/schedule/plan.h"

namespace settle::schedule {
namespace {

// In Reals. A block of vectors may read this far past the end of a buffer.
constexpr int64_t kSlack = 256;
constexpr int64_t kAlignment = 16;
constexpr int64_t kMostRows = 128;
// Each thread has room for a whole tile, however small the batch.
constexpr int64_t kLargeTileBytes = int64_t{64} << 20;

struct Lifetime {
  Buffer* buffer = nullptr;
  int first = 0;
  int last = 0;
};

class Lifetimes {
 public:
  explicit Lifetimes(const Task& task) { walk(task.steps); }
  std::vector<Lifetime> all;
  bool has_tolerance = false;

 private:
  void walk(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      const int start = ++time_;
      const auto* repeat = std::get_if<Repeat>(&step);
      if (repeat) {
        has_tolerance |= repeat->active != nullptr;
        walk(repeat->body);
      }
      for (Buffer* buffer : footprint(step).all()) {
        if (buffer->storage != Storage::Scratch) continue;
        const auto [place, is_new] = places_.try_emplace(buffer, all.size());
        if (is_new) all.push_back({buffer, start, start});
        // What a loop has from before it is needed on every trip.
        if (all[place->second].first < start) all[place->second].last = time_;
      }
    }
  }

  std::map<const Buffer*, size_t> places_;
  int time_ = 0;
};

// The free parts of a memory that has no end.
class Gaps {
 public:
  int64_t take(int64_t size) {
    const auto gap =
        std::ranges::find_if(ends_, [&](const auto& entry) { return entry.first + size <= entry.second; });
    const auto [start, end] = *gap;
    ends_.erase(gap);
    if (start + size < end) ends_[start + size] = end;
    return start;
  }

  void give_back(int64_t start, int64_t size) {
    int64_t end = start + size;
    if (const auto after = ends_.extract(end)) end = after.mapped();
    const auto next = ends_.lower_bound(start);
    const bool joins = next != ends_.begin() && std::prev(next)->second == start;
    ends_[joins ? std::prev(next)->first : start] = end;
  }

 private:
  std::map<int64_t, int64_t> ends_{{0, std::numeric_limits<int64_t>::max()}};  // by their starts
};

// Puts each buffer in the first gap among those that are alive with it. Gives the Reals needed.
int64_t place_scratch(const std::vector<Lifetime>& lifetimes, int64_t rows) {
  const auto size = [&](const Buffer* b) {
    return round_up(b->layout.size * (b->layout.per_sample ? rows : 1), kAlignment);
  };
  int64_t total = 0;
  Gaps gaps;
  std::multimap<int, const Buffer*> alive;  // by their last steps
  for (const auto& [buffer, first, last] : lifetimes) {
    for (; !alive.empty() && alive.begin()->first < first; alive.erase(alive.begin()))
      gaps.give_back(alive.begin()->second->place, size(alive.begin()->second));
    buffer->place = gaps.take(size(buffer));
    alive.emplace(last, buffer);
    total = std::max(total, buffer->place + size(buffer));
  }
  return total;
}

// A tile should be small enough to stay in cache, yet large enough to repay reading the weights.
int64_t choose_tile_rows(const Plan& plan, int64_t row_bytes, int64_t weight_bytes, bool has_tolerance) {
  const loops::Machine& machine = plan.policy.options.machine;
  const int64_t block = plan.policy.row_block;
  // Lanes over samples read the weights once for each block, however many blocks a tile has.
  if (plan.policy.sample_lanes) weight_bytes = 0;
  const int64_t budget = has_tolerance && plan.compacts ? std::max(machine.l2_bytes / 2, weight_bytes)
                                                        : std::max(machine.l1_bytes / 2, weight_bytes);
  const int64_t affordable = std::clamp<int64_t>(kLargeTileBytes / (row_bytes + 1), 1, kMostRows / 2);
  const int64_t fewest = weight_bytes > machine.l2_bytes / 2 ? affordable : 1;
  const int64_t rows = std::clamp<int64_t>(budget / std::max<int64_t>(row_bytes, 1), fewest, kMostRows);
  return std::max(block, int64_t(std::bit_floor(uint64_t(rows))));
}

// No machine has so much, and below it no offset or size in bytes can overflow.
void refuse_vast_buffers(const Plan& plan) {
  constexpr double kMostReals = 0x1p42;
  double total = 0;
  for (const Buffer& buffer : plan.buffers) total += static_cast<double>(buffer.layout.size);
  if (total <= kMostReals) return;
  throw std::length_error(fmt::format(
      "the program's arrays and partial results have {:.3g} elements, and the limit is 2^42", total));
}

}  // namespace

void allocate(Plan& plan) {
  refuse_vast_buffers(plan);
  loops::Module& module = plan.module;
  int64_t shared = 0;
  int64_t per_row = 0;
  for (Buffer& buffer : plan.buffers) {
    if (buffer.storage == Storage::Shared)
      buffer.place = std::exchange(shared, shared + round_up(buffer.layout.size, kAlignment));
    if (buffer.storage == Storage::Rows) buffer.place = std::exchange(per_row, per_row + buffer.layout.size);
  }

  std::vector<Lifetimes> tasks;
  const int64_t block = plan.policy.row_block;
  int64_t scratch_per_row = 0;
  int64_t weights = 0;
  for (const Task& task : plan.tasks) {
    if (task.part != SETTLE_RELAX) continue;
    scratch_per_row = std::max(scratch_per_row, place_scratch(tasks.emplace_back(task).all, block) / block);
    for (const Buffer* buffer : footprint(Repeat{{}, task.steps}).all())
      weights += buffer->layout.per_sample ? 0 : buffer->layout.size;
  }
  module.row_multiple = block;
  module.tile_rows = choose_tile_rows(plan, scratch_per_row * module.real_bytes, weights * module.real_bytes,
                                      std::ranges::any_of(tasks, &Lifetimes::has_tolerance));
  int64_t scratch = 0;
  for (const Lifetimes& task : tasks) scratch = std::max(scratch, place_scratch(task.all, module.tile_rows));
  module.shared_bytes = shared * module.real_bytes;
  module.row_bytes = per_row * module.real_bytes;
  module.scratch_bytes = (scratch + kSlack) * module.real_bytes;
}

}  // namespace settle::schedule

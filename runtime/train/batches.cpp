#include "runtime/train/batches.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "runtime/train/random.h"

namespace settle::train {
namespace {

// The height and width of pictures of this shape. A flat one is taken to be square.
std::pair<int64_t, int64_t> picture_size(const Shape& shape) {
  if (shape.size() >= 2) return {shape[shape.size() - 2], shape.back()};
  const int64_t pixels = data::element_count(shape);
  const int64_t side = std::llround(std::sqrt(pixels));
  if (side * side != pixels) {
    throw data::DataError(fmt::format(
        "cannot shift 'image': {} pixels are not a square; declare it as image[height, width]", pixels));
  }
  return {side, side};
}

}  // namespace

Rows shuffled(Rows rows, uint64_t seed, uint64_t stream) {
  // Not std::shuffle, whose result differs between standard libraries.
  for (int64_t i = std::ssize(rows) - 1; i > 0; --i) {
    std::swap(rows[i], rows[random_below(random_key(seed, stream, i), i + 1)]);
  }
  return rows;
}

Partition hold_out(int64_t samples, int64_t count) {
  if (count < 0 || count >= samples) {
    throw data::DataError(fmt::format("cannot hold out {} of {} samples for validation", count, samples));
  }
  Rows rows(samples);
  std::iota(rows.begin(), rows.end(), 0);
  if (count == 0) return {rows, {}};
  rows = shuffled(std::move(rows), 0, kHoldingOut);
  Partition partition{{rows.begin() + count, rows.end()}, {rows.begin(), rows.begin() + count}};
  std::ranges::sort(partition.kept);
  std::ranges::sort(partition.held_out);
  return partition;
}

Split select(const Split& split, const Rows& rows) {
  Split selected{.samples = std::ssize(rows)};
  for (const auto& [name, values] : split.arrays) selected.arrays[name] = values.gather(rows);
  return selected;
}

std::vector<std::pair<int, Tensor>> match_inputs(const Runner& runner, const Split& split) {
  std::vector<std::pair<int, Tensor>> matched;
  for (int slot = 0; slot < runner.slot_count(); ++slot) {
    const std::string name = runner.array(slot).name;
    if (runner.array(slot).role != SETTLE_INPUT || name == "random/key") continue;
    const auto found = split.arrays.find(name);
    if (found == split.arrays.end() || found->second.shape() != runner.shape(slot, split.samples)) {
      throw data::DataError(
          fmt::format("the input '{}' has no values: give an array of that name, of shape {}", name,
                      data::format_shape(runner.shape(slot, split.samples))));
    }
    matched.emplace_back(slot, found->second);
  }
  return matched;
}

Feeder::Feeder(Runner& runner, const Split& split, int64_t batch, int shift) : shift_(shift) {
  bool has_picture = false;
  for (const auto& [slot, source] : match_inputs(runner, split)) {
    Input input{source, runner.allocate(slot, batch), source.bytes() / static_cast<size_t>(split.samples)};
    if (shift > 0 && std::string_view(runner.array(slot).name) == "image") {
      std::tie(input.height, input.width) = picture_size(runner.shape(slot));
      has_picture = shift < std::min(input.height, input.width);
    }
    inputs_.push_back(std::move(input));
  }
  if (shift > 0 && !has_picture) {
    throw data::DataError(
        fmt::format("a shift of {0} needs an input called 'image' of over {0} pixels each way", shift));
  }
}

void Feeder::copy_shifted(const Input& input, const char* from, char* to, int64_t down, int64_t right) {
  const auto pixel = static_cast<int64_t>(data::element_bytes(input.source.type()));
  const int64_t line = input.width * pixel;
  std::memset(to, 0, input.row_bytes);
  for (int64_t y = 0; y < static_cast<int64_t>(input.row_bytes) / line; ++y) {
    const int64_t source_y = y % input.height - down;
    if (source_y < 0 || source_y >= input.height) continue;
    std::memcpy(to + y * line + std::max<int64_t>(right, 0) * pixel,
                from + (y - down) * line + std::max<int64_t>(-right, 0) * pixel,
                line - std::abs(right) * pixel);
  }
}

void Feeder::feed(std::span<const int64_t> rows, uint64_t seed, uint64_t update, int64_t first) {
  constexpr size_t kRowsAhead = 4;
  const int64_t choices = 2 * shift_ + 1;
  for (Input& input : inputs_) {
    const auto* source = static_cast<const char*>(input.source.data());
    const auto elements = static_cast<int64_t>(input.row_bytes / data::element_bytes(input.source.type()));
    for (size_t row = 0; row < rows.size(); ++row) {
      const char* from = source + rows[row] * input.row_bytes;
      // Shuffled rows are seldom in cache.
      for (size_t line = 0; row + kRowsAhead < rows.size() && line < input.row_bytes;
           line += data::kAlignment) {
        __builtin_prefetch(source + rows[row + kRowsAhead] * input.row_bytes + line);
      }
      if (input.height != 0) {
        const int64_t move =
            random_below(random_key(seed, kShifting + update, first + row), choices * choices);
        shifted_.resize(input.row_bytes);
        copy_shifted(input, from, shifted_.data(), move / choices - shift_, move % choices - shift_);
        from = shifted_.data();
      }
      char* to =
          static_cast<char*>(input.batch.data()) + row * elements * data::element_bytes(input.batch.type());
      data::convert(from, input.source.type(), to, input.batch.type(), elements);
    }
  }
}

}  // namespace settle::train

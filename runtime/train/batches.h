// Which samples go into a batch, and how they get there.
#pragma once

#include <span>
#include <vector>

#include "runtime/data/dataset.h"
#include "runtime/train/runner.h"

namespace settle::train {

using data::Split;
using Rows = std::vector<int64_t>;

// `rows` in an order that depends on the seed and the stream alone.
Rows shuffled(Rows rows, uint64_t seed, uint64_t stream);

struct Partition {
  Rows kept;
  Rows held_out;
};

// Holds out `count` samples from all through the data, which may be sorted. Every seed holds out the same
// ones.
Partition hold_out(int64_t samples, int64_t count);

Split select(const Split& split, const Rows& rows);

// The slots of a kernel's inputs, each with the array of its name. Throws DataError if one has none.
std::vector<std::pair<int, Tensor>> match_inputs(const Runner& runner, const Split& split);

// Copies samples into a runner's inputs.
class Feeder {
 public:
  // The input `image` is moved by up to `shift` pixels each way. Throws DataError if there is no such
  // picture.
  Feeder(Runner& runner, const Split& split, int64_t batch, int shift);

  // `first` is the place of rows[0] in the whole batch, which with the seed and the update decides its shift.
  void feed(std::span<const int64_t> rows, uint64_t seed, uint64_t update, int64_t first);

 private:
  struct Input {
    Tensor source;
    Tensor batch;
    size_t row_bytes = 0;
    int64_t height = 0;  // 0 unless it is shifted
    int64_t width = 0;
  };
  static void copy_shifted(const Input& input, const char* from, char* to, int64_t down, int64_t right);

  std::vector<Input> inputs_;
  int shift_;
  std::vector<char> shifted_;
};

}  // namespace settle::train

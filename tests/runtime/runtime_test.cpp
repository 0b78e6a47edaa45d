// The thin runtime, on kernels written in C++.
#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfloat>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <vector>

#include "runtime/core/settle_runtime.h"

namespace {

constexpr int64_t kRowMultiple = 6;
constexpr int64_t kTileRows = 24;
constexpr int64_t kScratchBytes = 200;
constexpr int64_t kItems = 5;

// The one array of the test kernel.
struct Record {
  std::vector<int64_t> visits;
  std::array<int64_t, kItems> sums{};
  std::atomic<int> faults = 0;
};

// The shared workspace holds a factor, then a number for each sample.
void prepare(void* const*, void* shared, void*, int64_t, int64_t, int64_t) {
  *static_cast<int64_t*>(shared) = 3;
}

void relax(void* const* arrays, void* shared, void* scratch, int64_t batch, int64_t first, int64_t count) {
  Record& record = *static_cast<Record*>(arrays[0]);
  auto* numbers = static_cast<int64_t*>(shared);
  auto* own = static_cast<char*>(scratch);
  std::fill_n(own, kScratchBytes, static_cast<char>(first));
  for (int64_t sample = first; sample < first + count; ++sample) {
    ++record.visits.at(sample);
    numbers[1 + sample] = numbers[0] * sample;
  }
  const bool tile_fits =
      first % kRowMultiple == 0 && count > 0 && count <= kTileRows && first + count <= batch;
  const bool is_aligned =
      (reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(scratch)) % 64 == 0;
  const volatile float least = FLT_MIN;
  const bool flushes_denormals = least / 2 == 0;
  if (!tile_fits || !is_aligned || !flushes_denormals ||
      std::count(own, own + kScratchBytes, static_cast<char>(first)) != kScratchBytes)
    ++record.faults;
}

void reduce(void* const* arrays, void* shared, void*, int64_t batch, int64_t first, int64_t count) {
  const int64_t* numbers = static_cast<int64_t*>(shared) + 1;
  for (int64_t item = first; item < first + count; ++item) {
    static_cast<Record*>(arrays[0])->sums.at(item) += std::accumulate(numbers, numbers + batch, item);
  }
}

constexpr std::array<settle_task, 3> kTasks = {
    {{prepare, 1, SETTLE_PREPARE, 0}, {relax, 0, SETTLE_RELAX, 1}, {reduce, kItems, SETTLE_REDUCE, 2}}};
constexpr settle_array kRecord = {"record"};
constexpr settle_kernel kKernel = {SETTLE_ABI_VERSION, 8,         1, 3, &kRecord,     kTasks.data(),
                                   kRowMultiple,       kTileRows, 8, 8, kScratchBytes};

// Whether each sample and each item is worked on once, in order of stage, and within the workspace.
bool runs_right(int64_t batch, int threads, const std::vector<int>& calls = {SETTLE_ALL_PARTS}) {
  constexpr char kFence = 0x55;
  Record record{std::vector<int64_t>(batch)};
  void* const table = &record;
  const size_t offset = 1 + batch % 128;
  std::vector<char> memory(offset + settle_workspace_bytes(&kKernel, batch, threads) + 1, kFence);
  for (const int parts : calls)
    record.faults += settle_run(&kKernel, &table, batch, &memory[offset], threads, parts) != 0;
  for (int64_t item = 0; item < kItems; ++item)
    record.faults += record.sums[item] != item + 3 * batch * (batch - 1) / 2;
  return record.faults == 0 && record.visits == std::vector<int64_t>(batch, 1) &&
         memory[offset - 1] == kFence && memory.back() == kFence;
}

TEST_CASE("batches are tiled over any number of threads") {
  for (int threads = 1; threads <= 4; ++threads) {
    for (const int64_t batch : {0, 1, 5, 6, 7, 17, 24, 25, 33, 48, 49, 97, 128, 1000}) {
      CHECK_MESSAGE(runs_right(batch, threads), batch, " samples on ", threads, " threads");
    }
    CHECK(runs_right(50, threads, {SETTLE_PREPARE, SETTLE_RELAX, SETTLE_REDUCE}));
  }
  CHECK(!runs_right(50, 1, {SETTLE_PREPARE | SETTLE_RELAX}));
}

TEST_CASE("a call leaves the caller's denormals alone") {
  REQUIRE(runs_right(50, 2));
  const volatile float least = FLT_MIN;
  CHECK(least / 2 > 0);
}

TEST_CASE("a bad call is refused") {
  settle_kernel newer = kKernel;
  ++newer.abi_version;
  CHECK(settle_run(&newer, nullptr, 1, nullptr, 1, SETTLE_ALL_PARTS) == -1);
  CHECK(settle_run(&kKernel, nullptr, -1, nullptr, 1, SETTLE_ALL_PARTS) == -1);
  CHECK(settle_run(&kKernel, nullptr, 1, nullptr, 0, SETTLE_ALL_PARTS) == -1);
  CHECK(settle_find_array(&kKernel, "record") == 0);
  CHECK(settle_find_array(&kKernel, "absent") == -1);
}

TEST_CASE("parent and child can both use threads after a fork") {
  REQUIRE(runs_right(100, 2));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // so that a hang fails the test
    _exit(runs_right(100, 2) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(runs_right(100, 2));
}

// Pearson's test of equal chances, at five standard deviations.
bool looks_uniform(const std::map<int64_t, int>& counts, int outcomes, int draws) {
  const double expected = static_cast<double>(draws) / outcomes;
  double statistic = 0;
  for (const auto& [outcome, count] : counts) statistic += (count - expected) * (count - expected) / expected;
  return std::ssize(counts) == outcomes && statistic < outcomes - 1 + 5 * std::sqrt(2.0 * (outcomes - 1));
}

TEST_CASE("draws are uniform, and independent along each part of the key and the counter") {
  constexpr int kDraws = 20000;
  for (int varied = 0; varied < 5; ++varied) {
    std::array<uint32_t, 5> at = {1, 2, 3, 4, 5};
    const auto next_eighth = [&] {
      ++at[varied];
      return static_cast<int>(8 * settle_uniform(at[0], at[1], at[2], at[3], at[4]));
    };
    std::map<int64_t, int> pairs;
    for (int draw = 0; draw < kDraws; ++draw) ++pairs[8 * next_eighth() + next_eighth()];
    CHECK_MESSAGE(looks_uniform(pairs, 64, kDraws), varied);
  }
}

TEST_CASE("keys fit a real, and differ by seed, update and sample") {
  std::set<std::array<uint32_t, 2>> keys;
  for (uint64_t n = 0; n < 1000; ++n) {
    std::array<uint32_t, 2> key{};
    settle_random_key(n % 10, n / 10 % 10, n / 100, key.data());
    CHECK((key[0] | key[1]) < 1U << 24U);
    keys.insert(key);
  }
  CHECK(keys.size() == 1000);
}

TEST_CASE("a shuffle is a permutation") {
  for (const int64_t size : {1, 2, 3, 17, 64, 1001}) {
    std::set<int64_t> places;
    for (int64_t position = 0; position < size; ++position)
      places.insert(settle_shuffle(1, 2, 3, 4, position, size));
    CHECK(std::ssize(places) == size);
    CHECK(*places.begin() == 0);
    CHECK(*places.rbegin() == size - 1);
  }
}

TEST_CASE("each order of a few elements is as likely, and so is each place among many") {
  constexpr int kDraws = 12000;
  std::map<int64_t, int> orders;
  std::map<int64_t, int> places;
  for (uint32_t step = 0; step < kDraws; ++step) {
    int64_t order = 0;
    for (int64_t position = 0; position < 5; ++position)
      order = order * 5 + settle_shuffle(1, 2, 3, step, position, 5);
    ++orders[order];
    ++places[settle_shuffle(1, 2, 3, step, 7, 100)];
  }
  CHECK(looks_uniform(orders, 120, kDraws));
  CHECK(looks_uniform(places, 100, kDraws));
}

}  // namespace

// Settle inside a program that runs for long, on threads of its own.
#include <fmt/format.h>
#include <malloc.h>

#include <future>

#include "runtime/train/batches.h"
#include "tests/api/programs.h"

namespace settle::testing {
namespace {

// Unlike resident memory, this shows a leak of a few bytes.
int64_t heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

template <class Work>
int64_t heap_growth(int repeats, const Work& work) {
  constexpr int kWarmUp = 20;
  for (int n = 0; n < kWarmUp; ++n) work(n);
  const int64_t before = heap_bytes();
  for (int n = 0; n < repeats; ++n) work(kWarmUp + n);
  return heap_bytes() - before;
}

Arrays samples(int64_t count) {
  Tensor gains({count}, RealType::F64);
  for (int64_t i = 0; i < count; ++i) gains.set(i, static_cast<double>(i % 7) / 10);
  return {{"x", tensor({2}, {1, 3})}, {"gain", gains}};
}

TEST_CASE("memory is flat over 1,000 programs, each compiled, run and freed") {
  const int64_t growth = heap_growth(1000, [](int n) {
    Network network = Network::from_text(fmt::format("unit z{0}\nrule z{0} = z{0} + {0}", n), in_f64());
    REQUIRE(network.apply({}).begin()->second.get(0) == n);
  });
  CHECK(growth < 64'000);
}

TEST_CASE("memory is flat over 10,000 calls, of any batch, that succeed or throw") {
  Network network = Network::from_text(kGeometric, in_f64());
  const int64_t growth = heap_growth(10'000, [&](int n) {
    const Arrays arguments = samples(1 + n % 10);
    if (n % 3 == 0) {
      REQUIRE_THROWS_AS(network.gradient(arguments, {.solver = {.max_steps = 1}}), ConvergenceError);
    } else {
      network.gradient(arguments);
    }
  });
  CHECK(growth < 64'000);
}

TEST_CASE("threads can share a network, and train their own, with the results of one thread") {
  const auto on = [](int threads) {
    return Options{.precision = Precision::F64, .threads = threads, .cache = false};
  };
  const auto work = [&](Network& shared, int threads) {
    Network own = Network::from_text(kStripesMachine, on(threads));
    const Dataset stripes = own.read_data("stripes");
    train::Rows rows(200);
    for (size_t row = 0; row < rows.size(); ++row)
      rows[row] = static_cast<int64_t>(row) % stripes.train.samples;
    own.fit({train::select(stripes.train, rows)}, {.epochs = 2, .batch = 100});
    return std::vector{own.parameters().at("W").values(),
                       shared.gradient(samples(100)).gradients.at("w").values(),
                       shared.predict(samples(100)).at("size").values()};
  };
  Network alone = Network::from_text(kGeometric, on(1));
  const std::vector<Values> wanted = work(alone, 1);

  Network shared = Network::from_text(kGeometric, on(2));
  std::vector<std::future<std::vector<Values>>> jobs;
  for (const int threads : {1, 2, 3})
    jobs.push_back(std::async(std::launch::async, work, std::ref(shared), threads));
  for (auto& job : jobs) CHECK(job.get() == wanted);
}

}  // namespace
}  // namespace settle::testing

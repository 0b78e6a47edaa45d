// Training and checkpoints through the API.
#include <cmath>
#include <numbers>

#include "runtime/data/file.h"
#include "tests/api/programs.h"

namespace settle::testing {
namespace {

using doctest::Approx;
using doctest::Contains;

// The gradient is w - (the batch's mean of x).
Network quadratic(const std::string& learn) {
  return Network::from_text("input x\nparam w\nunit z\nclamp z = x\nenergy (w - z)^2 / 2\nlearn " + learn,
                            in_f64());
}

struct Memory {
  double mean = 0;
  double square = 0;
};

double adam_direction(Memory& m, double g, int update) {
  m = {0.9 * m.mean + 0.1 * g, 0.999 * m.square + 0.001 * g * g};
  return m.mean / (1 - std::pow(0.9, update + 1)) /
         (std::sqrt(m.square / (1 - std::pow(0.999, update + 1))) + 1e-8);
}

TEST_CASE("each optimiser and schedule takes the steps of its formula, with a short last batch") {
  using Step = double (*)(Memory&, double w, double g, int update);
  const std::pair<const char*, Step> optimisers[] = {
      {"minimize main with sgd(lr = 0.1)", [](Memory&, double w, double g, int) { return w - 0.1 * g; }},
      {"maximize 2 * main with sgd(lr = 0.1)", [](Memory&, double w, double g, int) { return w + 0.2 * g; }},
      {"minimize main with sgd(lr = 0.1, momentum = 0.5)",
       [](Memory& m, double w, double g, int) { return w - 0.1 * (m.mean = 0.5 * m.mean + g); }},
      {"minimize main with sgd(lr = 0.1, schedule = cosine)",
       [](Memory&, double w, double g, int t) {
         return w - 0.05 * (1 + std::cos(std::numbers::pi * t / 4)) * g;
       }},
      {"minimize main with adam(lr = 0.1)",
       [](Memory& m, double w, double g, int t) { return w - 0.1 * adam_direction(m, g, t); }},
      {"minimize main with adamw(lr = 0.1, decay = 0.5, schedule = linear)",
       [](Memory& m, double w, double g, int t) {
         return w - 0.1 * (1 - t / 4.0) * (0.5 * w + adam_direction(m, g, t));
       }},
  };
  for (const auto& [learn, step] : optimisers) {
    Network network = quadratic(learn);
    const FitResult result = network.fit({network.make_split({{"x", tensor({3}, {1, 2, 7})}})},
                                         {.epochs = 2, .batch = 2, .shuffle = false});
    Memory memory;
    double w = 0;
    for (int update = 0; update < 4; ++update) w = step(memory, w, w - (update % 2 == 0 ? 1.5 : 7), update);
    INFO(std::string(learn));
    CHECK(result.updates == 4);
    CHECK(network.parameters().at("w").get(0) == Approx(w).epsilon(1e-10));
  }
}

TEST_CASE("a classifier learns, and its saved weights predict without labels") {
  Network network = Network::from_text(kStripesClassifier, {.threads = 1, .cache = false});
  const Dataset data = network.read_data("stripes");
  int64_t epochs = 0;
  const FitResult result =
      network.fit(data, {.on_epoch = [&](const EpochResult& epoch) { epochs = epoch.epoch; }});
  CHECK(epochs == 60);
  CHECK(result.evaluation->reports.at("accuracy").get(0) == 1);
  CHECK(result.probe->phases[1].worst_residual > 0);

  const Scratch scratch;
  const auto path = scratch.folder() / "weights.safetensors";
  network.save(path);
  CHECK_REFUSED(network.save(path), "already exists");
  Network loaded = Network::from_text(kStripesClassifier, {.seed = 5, .threads = 1, .cache = false});
  loaded.load(path);
  const Arrays images{{"image", data.train.arrays.at("image")}};
  CHECK(loaded.predict(images).at("logit").values() == network.predict(images).at("logit").values());
  CHECK_REFUSED(loaded.fit(data, {.resume = path}), "holds no training run");
  CHECK_REFUSED(Network::from_text(kStripesClassifier, {.constants = {{"hidden", "3"}}}).load(path),
                "'U' has the shape [16, 12], but the program declares [16, 3]");
}

TEST_CASE("training stops before it changes a weight when too many samples fail") {
  Network network = Network::from_text(kGeometric, in_f64());
  const Values before = network.parameters().at("w").values();
  const auto with_gains = [&](const Values& gains) {
    return Dataset{network.make_split({{"x", tensor({2}, {1, 1})}, {"gain", tensor({4}, gains)}})};
  };
  CHECK_THROWS_WITH_AS(network.fit(with_gains({0, 3, 3, 3})),
                       Contains("3 of the last 4 samples did not converge"), ConvergenceError);
  CHECK(network.fit(with_gains({3, 3, 3, 3}), {.epochs = 2, .max_failed = 1}).unconverged == 8);
  CHECK(network.parameters().at("w").values() == before);

  CHECK(network.fit(with_gains({0, 0, 0, 3}), {.epochs = 1}).unconverged == 1);
  CHECK(network.parameters().at("w").get(0) == Approx(before[0] * (1 - 0.001 - 0.01 * 0.75)).epsilon(1e-7));
}

TEST_CASE("weights that overflow are taken back") {
  Network network = quadratic("minimize main with sgd(lr = 1e30)");
  CHECK_THROWS_AS(network.fit({network.make_split({{"x", tensor({1}, {1})}})}, {.epochs = 50}),
                  ConvergenceError);
  CHECK(std::isfinite(network.parameters().at("w").get(0)));
}

TEST_CASE("a run that is stopped after every batch gives the bytes of an unbroken one") {
  const Scratch scratch;
  const auto whole = scratch.folder() / "whole.safetensors";
  const auto broken = scratch.folder() / "broken.safetensors";
  const Options options{.seed = 3, .threads = 1, .cache = false};
  Network unbroken = Network::from_text(kStripesMachine, options);
  const Dataset data = unbroken.read_data("stripes");
  unbroken.fit(data, {.save = whole});

  const std::atomic<bool> stop = true;
  CHECK(Network::from_text(kStripesMachine, options).fit(data, {.save = broken, .stop = &stop}).stopped);
  // It has no seed of its own, and its weights are wiped each time.
  Network network = Network::from_text(kStripesMachine, {.threads = 2, .cache = false});
  int pieces = 1;
  for (; network.fit(data, {.resume = broken, .stop = &stop}).stopped; ++pieces)
    network.parameters().at("W").fill(0);
  CHECK(pieces == 18);
  CHECK(data::read_file(whole) == data::read_file(broken));

  CHECK_REFUSED(network.fit(data, {.save = whole}), "already exists");
  CHECK_REFUSED(network.fit(data, {.batch = 4, .resume = whole}), "its batch is 5, and this run's is 4");
  Dataset other = network.read_data("stripes");
  other.train.arrays.at("image").set(0, 0.5);
  CHECK_REFUSED(network.fit(other, {.resume = whole}), "its data is");
  CHECK(data::read_file(whole) == data::read_file(broken));
  CHECK(network.fit(data, {.epochs = 7, .resume = whole}).updates == 21);
}

TEST_CASE("a checkpoint of format version 1 is resumed") {
  const std::filesystem::path folder = SETTLE_SOURCE_DIR "/tests/api/fixtures";
  const Scratch scratch;
  Network resumed = Network::from_file(folder / "version1.ign", in_f64());
  const Dataset data = resumed.read_data(folder / "version1.csv");
  const FitResult result = resumed.fit(
      data, {.epochs = 3, .resume = folder / "version1.safetensors", .save = scratch.folder() / "next"});
  Network unbroken = Network::from_file(folder / "version1.ign", in_f64());
  unbroken.fit(data, {.epochs = 3});
  CHECK(result.updates == 6);
  CHECK(resumed.parameters().at("w").get(0) == Approx(unbroken.parameters().at("w").get(0)).epsilon(1e-12));
}

}  // namespace
}  // namespace settle::testing

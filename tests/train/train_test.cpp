// The parts of training that need no compiler.
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/data/file.h"
#include "runtime/train/spectral.h"
#include "runtime/train/trainer.h"
#include "tests/data/support.h"

namespace settle::train {
namespace {

using data::testing::Scratch;
using data::testing::Values;

Tensor drawn(ParameterSpec spec, uint64_t seed = 1) {
  spec.name = "W";
  return Parameters({spec}, RealType::F64, seed).get("W");
}

TEST_CASE("draws follow their distribution and their seed") {
  const ParameterSpec spec{.shape = {200, 100}, .draw = Draw::Normal, .arguments = {1, 2}};
  const Values values = drawn(spec).values();
  const double mean = std::reduce(values.begin(), values.end()) / 20000;
  const double square = std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 20000;
  CHECK(std::abs(mean - 1) < 0.05);
  CHECK(std::abs(std::sqrt(square - mean * mean) - 2) < 0.05);
  CHECK(drawn(spec).values() == values);
  CHECK(drawn(spec, 2).values() != values);
  const auto [low, high] =
      std::ranges::minmax(drawn({.shape = {999}, .draw = Draw::Uniform, .arguments = {3, 4}}).values());
  CHECK((low > 3 && low < 3.02 && high > 3.98 && high < 4));
}

TEST_CASE("draws obey their constraints in each matrix of a stack") {
  const Tensor w = drawn(
      {.shape = {2, 5, 5}, .draw = Draw::Normal, .arguments = {0, 1}, .symmetric = true, .hollow = true});
  for (int64_t place = 0; place < 50; ++place) {
    const int64_t i = place / 5 % 5;
    const int64_t j = place % 5;
    CHECK(w.get(place) == w.get(place / 25 * 25 + j * 5 + i));
    CHECK((w.get(place) == 0) == (i == j));
  }
  CHECK(
      std::ranges::min(
          drawn({.shape = {50}, .draw = Draw::Normal, .arguments = {0, 1}, .nonnegative = true}).values()) ==
      0);
}

TEST_CASE("the spectral bound agrees with a full decomposition") {
  for (const Shape& shape : {Shape{1, 1}, Shape{1, 7}, Shape{7, 1}, Shape{33, 17}, Shape{60, 70}}) {
    Tensor w = drawn({.shape = shape, .draw = Draw::Normal, .arguments = {0, 5}});
    bound_spectral_norm(w, 0.01);
    const Eigen::Map<Eigen::MatrixXd> matrix(static_cast<double*>(w.data()), shape[1], shape[0]);
    CHECK(Eigen::JacobiSVD<Eigen::MatrixXd>(matrix).singularValues()[0] / 0.01 ==
          doctest::Approx(1).epsilon(1e-6));
  }
  Tensor stack = Tensor::from_values({3, 2, 2}, Values{4, 0, 0, 2, 0.5, 0, 0, 0.5, 0, 0, 0, 0});
  bound_spectral_norm(stack, 1);
  CHECK(stack.get(3) == doctest::Approx(0.5));
  CHECK(stack.rows(1, 2).values() == Values{0.5, 0, 0, 0.5, 0, 0, 0, 0});
}

TEST_CASE("values that break a declaration are refused by name, and change nothing") {
  Parameters parameters({{.name = "S", .shape = {2, 2}, .symmetric = true, .hollow = true},
                         {.name = "A", .shape = {2}, .nonnegative = true},
                         {.name = "src", .shape = {2}, .draw = Draw::Loaded, .bound = 3}},
                        RealType::F32, 0);
  const auto assign = [&](const std::string& name, const Shape& shape, const Values& values) {
    Arrays arrays{{"A", Tensor::from_values({2}, Values{1, 1})}};
    arrays[name] = Tensor::from_values(shape, values);
    parameters.assign(arrays);
  };
  CHECK_REFUSED(assign("S", {4}, {0, 1, 1, 0}), "'S' has the shape [4], but the program declares [2, 2]");
  CHECK_REFUSED(assign("S", {2, 2}, {0, 1, 2, 0}),
                "S[0, 1] is 1, but it is declared symmetric and S[1, 0] is 2");
  CHECK_REFUSED(assign("S", {2, 2}, {0, 1, 1, 5}), "S[1, 1] is 5, but it is declared hollow");
  CHECK_REFUSED(assign("A", {2}, {0, -1}), "A[1] is -1, but it is declared nonnegative");
  CHECK_REFUSED(assign("A", {2}, {0, NAN}), "A[1] is nan, which is not finite");
  CHECK_REFUSED(assign("A", {2}, {1e300, 0}), "too large for f32");
  for (const double bad : {-1.0, 3.0, 0.5})
    CHECK_REFUSED(assign("src", {2}, {0, bad}), "a whole number from 0 to 2");
  CHECK_REFUSED(parameters.get("src"), "the index table 'src' has no values");
  CHECK(parameters.get("A").values() == Values{0, 0});
}

TEST_CASE("shuffling permutes, and held-out samples are never trained on") {
  const Rows all = hold_out(100, 0).kept;
  const Rows order = shuffled(all, 1, 2);
  CHECK(std::ranges::is_permutation(order, all));
  CHECK(order != all);
  CHECK(order != shuffled(all, 1, 3));
  auto [kept, held_out] = hold_out(100, 30);
  CHECK(held_out.size() == 30);
  CHECK((held_out.front() < 20 && held_out.back() > 80));
  kept.insert(kept.end(), held_out.begin(), held_out.end());
  CHECK(std::ranges::is_permutation(kept, all));
  CHECK_REFUSED(hold_out(5, 5), "cannot hold out 5 of 5");
}

TEST_CASE("a shift moves the whole picture, and fills with zeros") {
  const int64_t pixels = 9;
  const settle_array image{"image", &pixels, 1, SETTLE_INPUT, 1, 0};
  const settle_kernel kernel{
      .abi_version = SETTLE_ABI_VERSION, .real_bytes = 8, .array_count = 1, .arrays = &image};
  Runner runner(kernel, 1);
  const Split split{1, {{"image", Tensor::from_values({1, 9}, Values{1, 2, 3, 4, 5, 6, 7, 8, 9})}}};
  Feeder feeder(runner, split, 1, 1);
  std::map<double, Values> by_centre;
  for (uint64_t update = 0; update < 100; ++update) {
    feeder.feed(Rows{0}, 0, update, 0);
    Values& seen = by_centre[runner.get(0, 4)] = {};
    for (int i = 0; i < 9; ++i) seen.push_back(runner.get(0, i));
  }
  CHECK(by_centre.size() == 9);
  CHECK(by_centre[1] == Values{0, 0, 0, 0, 1, 2, 0, 4, 5});
  CHECK(by_centre[6] == Values{2, 3, 0, 5, 6, 0, 8, 9, 0});
  CHECK(by_centre[8] == Values{4, 5, 6, 7, 8, 9, 0, 0, 0});
  CHECK_REFUSED(Feeder(runner, split, 1, 3), "a shift of 3 needs");
}

TEST_CASE("a checkpoint comes back whole, and a damaged or later one is refused") {
  const Scratch scratch;
  const auto path = scratch.folder() / "run.safetensors";
  const Tensor one = Tensor::from_values({1}, Values{1});
  write_checkpoint(path,
                   {{{"W", one}}, {{"optimizer/mean/W", one}}, Place{1, 2, 3, 4, 5, 6}, {{"seed", "7"}}});
  const Checkpoint back = read_checkpoint(path).value();
  CHECK((back.parameters.size() == 1 && back.parameters.contains("W") &&
         back.state.contains("optimizer/mean/W")));
  CHECK((back.place->epoch == 1 && back.place->update == 3 && back.place->recent_failed == 6));
  CHECK(back.run == data::Metadata{{"seed", "7"}});
  const std::string bytes = data::read_file(path);
  CHECK_REFUSED(read_checkpoint(scratch.write("cut.safetensors", bytes.substr(0, bytes.size() - 1))),
                "cut.safetensors");
  data::write_safetensors(path, {}, {{"settle_checkpoint", "2"}});
  CHECK_REFUSED(read_checkpoint(path), "format version 2");
  data::write_safetensors(path, {}, {{"settle_checkpoint", "1"}, {"place/epoch", "x"}});
  CHECK_REFUSED(read_checkpoint(path), "'place/epoch' is not a number");
}

}  // namespace
}  // namespace settle::train

// Relaxes each example that has a fixed point with each solver, and prints the table of docs/solvers.md.
//
//   settle-solvers EXAMPLES_FOLDER MNIST_FOLDER [PART_OF_A_NAME]
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <limits>

#include "tools/api/network.h"

namespace settle {
namespace {

struct Row {
  std::string example;
  std::string phase;  // empty for those that the program's reports need
  std::string data;   // "mnist", "stripes", a file, or empty if the inputs are loaded
  std::optional<FitOptions> training;
  std::vector<std::string> loads;
  int64_t samples = 192;  // a smaller set is repeated
};

std::vector<Row> rows() {
  const FitOptions in_full;
  const FitOptions briefly{.epochs = 1};
  return {{"thesis/stripes_cube_root", "", "stripes", in_full},
          {"thesis/stripes_sigmoidal", "", "stripes", in_full},
          {"thesis/digits_cube_root", "", "mnist", in_full, {}, 2884},
          {"thesis/digits_sigmoidal", "", "mnist", in_full, {}, 2884},
          {"thesis/belief_tree", "", "thesis/belief_tree.json", in_full},
          {"thesis/untied", "wake", "stripes", in_full},
          {"rectifier", "", "mnist", briefly},
          {"graph/sparse", "free", "stripes", in_full, {"graph/graph.json"}},
          {"predictive/whittington_bogacz", "main", "", {}, {"predictive/whittington_bogacz.json"}},
          {"predictive/rao_ballard", "main", "stripes", in_full},
          {"predictive/regression", "taught", "predictive/product_train.csv", in_full},
          {"predictive/classifier", "taught", "mnist", {}, {}, 32},
          {"predictive/generative", "classify", "mnist", {}, {}, 32},
          {"predictive/deep", "taught", "mnist", {}, {}, 16},
          {"predictive/convolutional", "taught", "mnist", {}, {}, 4},
          {"predictive/untied", "taught", "mnist", {}, {}, 32},
          {"propagation/eqprop", "free", "mnist", {}, {}, 32},
          {"propagation/backprop", "main", "mnist", {}, {}, 32},
          {"propagation/recurrent_backprop", "main", "stripes", in_full},
          {"propagation/deep_equilibrium", "main", "mnist", {}, {}, 32},
          {"memory/modern_hopfield", "main", "", {}, {"memory/memory.json", "memory/cue.json"}},
          {"sampling/free_energy", "main", "", {}, {"sampling/free_energy.json"}}};
}

Split repeated(const Network& network, const Arrays& inputs, int64_t samples) {
  Arrays arrays;
  for (const data::InputSpec& input : network.inputs()) {
    const Tensor& given = inputs.at(input.name);
    Shape shape = input.shape;
    shape.insert(shape.begin(), samples);
    Tensor values(shape, network.real_type());
    for (int64_t k = 0; k < values.size(); ++k) values.set(k, given.get(k % given.size()));
    arrays.emplace(input.name, std::move(values));
  }
  return network.make_split(arrays);
}

struct Figures {
  int64_t failed = std::numeric_limits<int64_t>::max();
  double seconds = std::numeric_limits<double>::infinity();
  double steps = 0;
  double rate = 0;
  auto operator<=>(const Figures&) const = default;
};

// Processor time, which other work on the machine disturbs least. The first call compiles.
Figures measure(Network& network, const Split& split, const EvaluateOptions& options) {
  constexpr double kLongEnough = 0.2;
  const Tally tally = network.evaluate(split, options).tally;
  Figures figures{.failed = tally.failed, .steps = tally.mean_steps(), .rate = *options.solver.rate};
  for (double total = 0; total < kLongEnough;) {
    const std::clock_t start = std::clock();
    network.evaluate(split, options);
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    figures.seconds = std::min(figures.seconds, seconds);
    total += seconds;
  }
  return figures;
}

// Plain iteration gets whichever rate converges most often, and then soonest.
std::string cell(Network& network, const Split& split, const Row& row, const std::string& method) {
  const bool is_plain = method == "damped" || method == "sweep";
  Figures best;
  for (const double rate : is_plain ? std::vector{1., 0.8, 0.5, 0.2, 0.05} : std::vector{1.}) {
    const SolverOptions solver{.method = method, .rate = rate, .tol = 1e-5, .max_steps = 1000};
    const Figures figures = measure(network, split, {.phase = row.phase, .solver = solver, .batch = 192});
    if (best.failed == 0 && best < figures) break;
    best = std::min(best, figures);
  }
  if (best.failed == split.samples) return "none";
  const auto samples = static_cast<double>(split.samples);
  return fmt::format("{:.0f} / {:.1f} / {:.4g}%{}", best.steps, 1e6 * best.seconds / samples,
                     100 * (1 - static_cast<double>(best.failed) / samples),
                     is_plain ? fmt::format(" ({})", best.rate) : "");
}

void print_row(const Row& row, const std::filesystem::path& mnist) {
  Network network = Network::from_file(row.example + ".ign", {.threads = 1});
  Arrays inputs;
  for (const std::string& path : row.loads) inputs.merge(network.load(path));
  if (!row.data.empty()) {
    const Dataset data = network.read_data(row.data == "mnist" ? mnist.string() : row.data);
    if (row.training) network.fit(data, *row.training);
    inputs = data.test.value_or(data.train).arrays;
  }
  const Split split = repeated(network, inputs, row.samples);
  std::string line = fmt::format("| {}{} |", row.example, row.training ? ", trained" : "");
  for (const char* method : {"damped", "sweep", "anderson", "newton"})
    line += fmt::format(" {} |", cell(network, split, row, method));
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

}  // namespace
}  // namespace settle

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4)
    throw settle::UsageError("usage: settle-solvers EXAMPLES_FOLDER MNIST_FOLDER [PART_OF_A_NAME]");
  const std::filesystem::path mnist = std::filesystem::absolute(argv[2]);
  std::filesystem::current_path(argv[1]);
  fmt::print("| example | damped | sweep | anderson | newton |\n| --- | --- | --- | --- | --- |\n");
  for (const settle::Row& row : settle::rows()) {
    if (argc == 3 || row.example.find(argv[3]) != std::string::npos) settle::print_row(row, mnist);
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

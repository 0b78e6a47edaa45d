// A network under check: its model, the values that it is tried on, and kernels that take plain arrays.
#pragma once

#include <functional>
#include <random>

#include "tools/api/check/agreement.h"
#include "tools/api/detail/engine.h"

namespace settle::check {

// Changes each kernel before it is compiled. Tests plant faults with it.
using Tamper = std::function<void(loops::Module&)>;

// A compiled graph that is called as the interpreter is.
class Kernel {
 public:
  Kernel(backend::LoadedKernel code, train::Settings settings, int threads);

  // The settings, random keys and zeroed state that `given` lacks are added, and all is rounded to the
  // kernel's type.
  Values complete(const Values& given, int64_t batch, uint64_t draw = 0);
  // `given` may have arrays to spare. Those that it lacks are as `complete` makes them.
  Values run(const Values& given, int64_t batch);

 private:
  void bind(const Values& given, int64_t batch, uint64_t draw);

  backend::LoadedKernel code_;
  train::Settings settings_;
  train::Runner runner_;
  std::vector<Tensor> arrays_;
};

class Subject {
 public:
  Subject(detail::Engine& engine, const Arrays& arguments, const CheckOptions& options, Tamper tamper);

  const detail::Engine& engine;
  const CheckOptions& options;
  derive::Model model;         // with the solvers that the options ask for
  graph::Precision precision;  // the network's, unless its tolerances need f64
  int64_t samples = 0;
  std::vector<int> loaded_units;
  Values shared;      // parameters and tables
  Values per_sample;  // inputs and loaded starting values
  std::vector<std::string> drawn;

  Values values() const;
  double uniform(double low, double high);
  std::vector<double> uniform(size_t count, double low, double high);

  // The same equations under other solvers, or with other starts. Nothing is derived again.
  derive::Model edited(const std::function<void(dsl::Program&)>& edit) const;
  // `expected_batch` shapes the code.
  Kernel compile(graph::Job job, const graph::Request& request, int64_t expected_batch) const;
  Kernel compile(const derive::Model& variant, const graph::Request& request) const;

 private:
  void draw_what_is_missing();

  Tamper tamper_;
  std::mt19937_64 random_;
};

// The arrays of `a`, and those of `b` that it lacks.
Values joined(Values a, const Values& b);
double dot(std::span<const double> a, std::span<const double> b);

}  // namespace settle::check

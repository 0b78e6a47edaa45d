// The arrays that all samples share: parameters and index tables.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/train/runner.h"

namespace settle::train {

enum class Draw {
  Zero,
  Normal,     // mean, deviation
  Uniform,    // low, high
  Bernoulli,  // probability
  Loaded,     // there is no default
};

struct ParameterSpec {
  std::string name;
  Shape shape;
  Draw draw = Draw::Zero;
  std::vector<double> arguments;
  // These three are over the last two axes.
  bool symmetric = false;
  bool hollow = false;
  std::optional<double> spectral;
  bool nonnegative = false;
  bool frozen = false;
  std::optional<int64_t> bound;  // makes it a table of whole numbers below this
};

// `values` as `type`. Throws DataError, naming the element, if one is then not finite.
Tensor finite_as(const std::string& name, const Tensor& values, RealType type);

// Throws DataError unless `values` have the declared shape.
void require_shape(const ParameterSpec& spec, const Tensor& values);

// A copy of `values` that is made to meet the declaration's constraints.
Tensor constrained(const ParameterSpec& spec, const Tensor& values);

// An array is drawn when it is first needed, and its elements never move.
class Parameters {
 public:
  Parameters(std::vector<ParameterSpec> specs, RealType type, uint64_t seed);

  const std::vector<ParameterSpec>& specs() const { return specs_; }
  const ParameterSpec* find(const std::string& name) const;
  // Of all the arrays together.
  double elements() const;

  // Throws DataError for an array that has to be loaded and has not been, or if they would not all fit.
  const Tensor& get(const std::string& name);
  // Leaves out such arrays.
  Arrays all();
  Parameters clone();

  // Copies the values in. Throws DataError, and changes nothing, if any breaks its declaration.
  void assign(const Arrays& arrays);
  void bind_to(Runner& runner);
  void enforce_spectral_bounds();

 private:
  std::vector<ParameterSpec> specs_;
  RealType type_;
  uint64_t seed_;
  Arrays values_;
};

}  // namespace settle::train

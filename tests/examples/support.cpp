#include "tests/examples/support.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace settle::testing {

std::filesystem::path example_path(const std::string& name) {
  return std::filesystem::path(SETTLE_SOURCE_DIR) / "examples" / name;
}

Network example(const std::string& name, const Constants& constants) {
  return Network::from_file(
      example_path(name + ".ign"),
      {.constants = constants, .precision = Precision::F64, .threads = 1, .cache = false});
}

Tensor tensor(const Shape& shape, const Values& values) { return Tensor::from_values(shape, values); }

Arrays vectors(const Named& named) {
  Arrays arrays;
  for (const auto& [name, values] : named) arrays[name] = tensor({std::ssize(values)}, values);
  return arrays;
}

Tensor repeated(const Values& sample, int64_t count) {
  return tensor({count, std::ssize(sample)}, outer(Values(static_cast<size_t>(count), 1), sample));
}

Values noise(size_t count, unsigned seed, double scale) {
  std::mt19937 engine(seed);
  Values values(count);
  for (double& value : values) value = scale * (std::ldexp(static_cast<double>(engine()), -31) - 1);
  return values;
}

Named values_of(const Arrays& arrays) {
  Named named;
  for (const auto& [name, array] : arrays) named[name] = array.values();
  return named;
}

Named randomize(Network& network, const std::vector<std::string>& names, double scale) {
  unsigned seed = 100;
  for (const std::string& name : names) {
    const Tensor old = network.parameters().at(name);
    network.assign({{name, tensor(old.shape(), noise(static_cast<size_t>(old.size()), ++seed, scale))}});
  }
  return values_of(network.parameters());
}

Values each(double (*function)(double), Values x) {
  for (double& value : x) value = function(value);
  return x;
}

Values add(Values a, const Values& b, double scale) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += scale * b.at(i);
  return a;
}

Values scaled(const Values& x, double scale) { return add(Values(x.size()), x, scale); }

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Values times(const Values& x, const Values& matrix) {
  Values product(matrix.size() / x.size());
  for (size_t at = 0; at < matrix.size(); ++at) {
    product[at % product.size()] += x[at / product.size()] * matrix[at];
  }
  return product;
}

Values outer(const Values& a, const Values& b) {
  Values product;
  for (const double left : a) {
    for (const double right : b) product.push_back(left * right);
  }
  return product;
}

double half_squared_distance(const Values& a, const Values& b) {
  const Values difference = add(a, b, -1);
  return dot(difference, difference) / 2;
}

double cross_entropy(const Values& logits, const Values& target) {
  double total = 0;
  for (const double logit : logits) total += std::exp(logit);
  return std::log(total) - dot(logits, target);
}

std::vector<Values> binary_states(size_t n) {
  std::vector<Values> states(size_t{1} << n, Values(n));
  for (size_t code = 0; code < states.size(); ++code) {
    for (size_t bit = 0; bit < n; ++bit) states[code][bit] = static_cast<double>((code >> bit) & 1U);
  }
  return states;
}

Named numeric_gradient(const Objective& objective, Named at) {
  constexpr double kStep = 1e-6;
  Named gradient;
  for (auto& [name, values] : at) {
    for (double& value : values) {
      const double centre = value;
      value = centre + kStep;
      const double above = objective(at);
      value = centre - kStep;
      gradient[name].push_back((above - objective(at)) / (2 * kStep));
      value = centre;
    }
  }
  return gradient;
}

double largest_difference(const Values& a, const Values& b) {
  REQUIRE(a.size() == b.size());
  double largest = 0;
  for (const double difference : add(a, b, -1)) {
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, std::abs(difference));
  }
  return largest;
}

void check_close(const Values& actual, const Values& expected, double tolerance) {
  CHECK(largest_difference(actual, expected) <= tolerance);
}

void check_close(const Arrays& actual, const Named& expected, double tolerance) {
  for (const auto& entry : expected) {
    INFO("array: ", entry.first);
    check_close(actual.at(entry.first).values(), entry.second, tolerance);
    CHECK(largest_difference(entry.second, Values(entry.second.size())) > tolerance);
  }
}

}  // namespace settle::testing

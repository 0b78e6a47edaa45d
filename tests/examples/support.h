// Loading examples, and the plain arithmetic that their tests compare them with.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <functional>

#include "tools/api/network.h"

namespace settle::testing {

using Values = std::vector<double>;
// Arrays by name, as an oracle reads them.
using Named = std::map<std::string, Values>;
using Constants = std::map<std::string, std::string>;

std::filesystem::path example_path(const std::string& name);
// `name` has no extension. The network is in f64, on one thread.
Network example(const std::string& name, const Constants& constants = {});

Tensor tensor(const Shape& shape, const Values& values);
Arrays vectors(const Named& named);
// `count` samples that are all the same.
Tensor repeated(const Values& sample, int64_t count);
// Uniform on -scale..scale.
Values noise(size_t count, unsigned seed, double scale = 1);
Named values_of(const Arrays& arrays);
// Replaces the named parameters with noise, and returns all the parameters.
Named randomize(Network& network, const std::vector<std::string>& names, double scale = 1);

// One sample, for a classifier of 4 pixels and 2 classes.
inline Values image() { return {0.9, 0.1, 0.4, 0.7}; }
inline Values label() { return {0, 1}; }
inline Arrays sample() { return vectors({{"image", image()}, {"label", label()}}); }

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double relu(double x) { return std::fmax(x, 0); }
Values each(double (*function)(double), Values x);
// a + scale * b
Values add(Values a, const Values& b, double scale = 1);
Values scaled(const Values& x, double scale);
double dot(const Values& a, const Values& b);
// The row vector x times a row-major matrix.
Values times(const Values& x, const Values& matrix);
Values outer(const Values& a, const Values& b);
double half_squared_distance(const Values& a, const Values& b);
double cross_entropy(const Values& logits, const Values& target);
// Every vector of n zeros and ones.
std::vector<Values> binary_states(size_t n);

using Objective = std::function<double(const Named&)>;
// By central differences, for every array in `at`.
Named numeric_gradient(const Objective& objective, Named at);

double largest_difference(const Values& a, const Values& b);
void check_close(const Values& actual, const Values& expected, double tolerance = 1e-9);
// Checks each expected array, none of which may be within the tolerance of 0 throughout.
void check_close(const Arrays& actual, const Named& expected, double tolerance);

}  // namespace settle::testing

// The parts of Network::check.
#pragma once

#include "tools/api/check/subject.h"

namespace settle::check {

CheckResult check_network(detail::Engine& engine, const Arrays& arguments, const CheckOptions& options,
                          Tamper tamper = {});

GradientKind kind_of(const derive::Phase& phase);

// The relaxation of each of `phases` and, unless the options name one, evaluation and training.
std::vector<KernelCheck> check_kernels(Subject& subject, const std::vector<int>& phases);

// Nothing for a phase that has no T.
std::optional<EquationCheck> check_equation(Subject& subject, int phase, GradientKind kind);

// Some samples at the end of a phase, in f64.
struct Point {
  int64_t samples = 0;
  Values values;        // parameters, inputs, held inputs, and each unit array as start/UNIT
  Values gradient;      // by parameter: the mean over the samples
  derive::Model model;  // its phase starts at start/UNIT, and gets back to the point from near it
};

struct Settled {
  Values budget_gradient;      // after the program's own solver, for the samples of `point`
  std::optional<Point> point;  // the fixed point; or where that solver ends, if there can be none
  std::optional<FixedPointCheck> fixed_point;
};

Settled settle_phase(Subject& subject, int phase, GradientKind kind);

// Relaxes `phase` in f64 from start/UNIT, for every unit.
graph::Request resumption(const derive::Model& model, int phase);

// Of ∂F/∂x, by power iteration: the largest among the samples. Nothing if no unit moves.
std::optional<double> spectral_radius(Subject& subject, int phase, const Point& point);

std::vector<GradientCheck> check_gradients(Subject& subject, int phase, GradientKind kind,
                                           const Point& point);

}  // namespace settle::check

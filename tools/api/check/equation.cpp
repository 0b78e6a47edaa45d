// The intrinsic gradient equation, at random points.
#include "compiler/derive/equation.h"

#include <algorithm>
#include <cmath>

#include "tools/api/check/parts.h"

namespace settle::check {
namespace {

constexpr double kTolerance = 1e-9;
constexpr double kQuadratureTolerance = 1e-5;

// Every other sample is positive throughout, for logarithms and fractional powers.
std::vector<double> random_units(Subject& subject, int64_t size) {
  std::vector<double> values = subject.uniform(subject.samples * size, 0.25, 1.25);
  for (int64_t place = 0; place < std::ssize(values); ++place) {
    if (place / size % 2 == 1 && subject.uniform(0, 1) < 0.5) values[place] = -values[place];
  }
  return values;
}

bool has_quadrature(const derive::Phase& phase) {
  return std::ranges::any_of(phase.errors, [](const derive::ErrorNote& note) {
    return note.forms.contains(derive::ErrorForm::Quadrature);
  });
}

}  // namespace

std::optional<EquationCheck> check_equation(Subject& subject, int phase, GradientKind kind) {
  const derive::Model& model = subject.model;
  const std::vector<derive::EquationRows> all_rows =
      derive::intrinsic_gradient_equation(model, model.phases[phase]);
  if (all_rows.empty()) return std::nullopt;
  Values point = subject.values();
  for (const derive::Unit& unit : model.units)
    point[unit.variable->name] = random_units(subject, ir::element_count(unit.variable->shape));
  ir::Graph sides{model.context};
  ir::Substitution at_first_step({}, {{ir::counter(*model.context, 0), ir::index(*model.context, 0)}});
  for (const derive::EquationRows& rows : all_rows) {
    sides.outputs.push_back({"left" + std::to_string(rows.unit), at_first_step(rows.left)});
    sides.outputs.push_back({"right" + std::to_string(rows.unit), at_first_step(rows.right)});
  }
  const Values values = interpret::interpret(sides, point, subject.samples);

  EquationCheck check{.finding = Finding::Undecided};
  double scale = 0;
  double gap = -1;
  for (const derive::EquationRows& rows : all_rows) {
    const std::vector<double>& left = values.at("left" + std::to_string(rows.unit));
    const std::vector<double>& right = values.at("right" + std::to_string(rows.unit));
    // A side that is the same for all samples is given once.
    for (size_t place = 0; place < std::max(left.size(), right.size()); ++place) {
      const double a = left[place % left.size()];
      const double b = right[place % right.size()];
      if (!std::isfinite(a - b)) continue;
      scale = std::max({scale, std::abs(a), std::abs(b)});
      if (std::abs(a - b) <= gap) continue;
      gap = std::abs(a - b);
      check.unit = model.units[rows.unit].variable->name;
    }
  }
  if (gap < 0) return check;
  // The units are about 1, so sides far below that are terms that cancel.
  check.error = gap / std::max(scale, 1e-6);
  if (check.error <= (has_quadrature(model.phases[phase]) ? kQuadratureTolerance : kTolerance)) {
    check.finding = Finding::Passed;
  } else if (kind != GradientKind::Approximate) {
    check.finding = Finding::Failed;
  }
  return check;
}

}  // namespace settle::check

#include "compiler/derive/intrinsic.h"

#include <fmt/format.h>

#include "compiler/derive/algebra.h"
#include "compiler/derive/blame.h"
#include "compiler/derive/differentiate.h"

namespace settle::derive {
namespace {

using ir::Expr;
using ir::Rational;

// A clamped array has a row of zeros, and so the degree of the value that replaces it.
std::unordered_map<ir::Array, Rational> unit_degrees(const Model& model, const Phase& phase) {
  std::unordered_map<ir::Array, Rational> degrees;
  for (size_t k = 0; k < model.units.size(); ++k) degrees[model.units[k].variable] = phase.pairings[k].degree;
  return degrees;
}

}  // namespace

IntrinsicNetwork::IntrinsicNetwork(const Model& model, Phase& phase, Lowering& lowering,
                                   ir::Substitution& clamps, DerivativeRules rules,
                                   std::vector<dsl::Diagnostic>& diagnostics)
    : model_(model),
      phase_(phase),
      lowering_(lowering),
      clamps_(clamps),
      rules_(rules),
      diagnostics_(diagnostics),
      units_(unit_variables(model)),
      degrees_(unit_degrees(model, phase)),
      solver_(degrees_) {
  potential_ = surrogate_ = error_ = held_error_ = ir::constant(*model.context, 0);
}

void IntrinsicNetwork::add_potential(Expr term) {
  potential_ = potential_ + term;
  surrogate_ = surrogate_ + term;
}

void IntrinsicNetwork::add_statements() {
  for (const dsl::Term& term : phase_.source->potentials) add_checked_potential(term);
  for (const dsl::Term& term : phase_.source->errors) term.held ? add_held_error(term) : add_error(term);
  induce_held_inputs();
  phase_.objective = ir::map({}, error_ + held_error_);
  phase_.potential = ir::map({}, potential_);
}

void IntrinsicNetwork::add_checked_potential(const dsl::Term& term) {
  const Expr written = lowering_.lower(*term.value);
  const Expr value = clamps_(written);
  if (degrees_.of(value).fits(Rational(1))) {
    add_potential(value);
  } else {
    diagnostics_.push_back(blame_potential(*model_.program, *term.value, lowering_, degrees_));
  }
}

void IntrinsicNetwork::add_error(const dsl::Term& term) {
  const Expr error = clamps_(lowering_.lower(*term.value));
  ErrorNote& note = phase_.errors.emplace_back(ErrorNote{term.span});
  const std::optional<ErrorPotential> solution = solver_.solve(error, note);
  if (!solution) {
    auto is_solvable = [&](Expr part) { return solver_.solve(part, note).has_value(); };
    diagnostics_.push_back(blame_error(*model_.program, *term.value, lowering_, degrees_, is_solvable));
    return;
  }
  if (note.rough) {
    diagnostics_.push_back(
        {dsl::Severity::Warning, term.span,
         "this error has a kink, a jump or a pole: a sample whose quadrature meets it ends as not_finite",
         "write 'error held', which needs no quadrature"});
  }
  if (!ir::is_constant(solution->doubt, 0))
    phase_.doubt = ir::map({}, phase_.doubt ? ir::read(phase_.doubt) + solution->doubt : solution->doubt);
  error_ = error_ + error;
  potential_ = potential_ + solution->value;
  surrogate_ = surrogate_ + solution->surrogate;
}

void IntrinsicNetwork::add_held_error(const dsl::Term& term) {
  const Expr error = clamps_(lowering_.lower(*term.value));
  phase_.errors.push_back({term.span, {ErrorForm::Held}});
  const std::vector<Expr> slopes = gradient(error, units_, rules_);
  for (size_t k = 0; k < units_.size(); ++k) {
    if (!slopes[k] || phase_.pairings[k].degree != Rational(1)) continue;
    diagnostics_.push_back(
        {dsl::Severity::Error, term.span,
         fmt::format("a held error cannot depend on '{}', which has degree 1", units_[k]->name),
         "put the error on its partner, or change the pair's scale"});
    return;
  }
  held_error_ = held_error_ + error;
}

// With c = ∇E held constant, the error is c x, of degree λ.
void IntrinsicNetwork::induce_held_inputs() {
  const std::vector<Expr> slopes = gradient(held_error_, units_, rules_);
  for (size_t k = 0; k < units_.size(); ++k) {
    if (!slopes[k]) continue;
    const ir::Array unit = units_[k];
    const std::string name = fmt::format("held/{}/{}", phase_.name, unit->name);
    const ir::Array input = ir::variable(*model_.context, name, ir::Role::Input, unit->shape, true);
    phase_.held.push_back(
        {input, with_origin(ir::map(unit->shape, slopes[k]), name, *model_.program, phase_.source->span)});
    const double scale = dsl::to_double(Rational(1) / (Rational(1) - phase_.pairings[k].degree));
    add_potential(scale * sum_all(unit->shape, ir::read(input) * ir::read(unit)));
  }
}

std::vector<Expr> IntrinsicNetwork::unit_slopes() {
  std::vector<Expr> slopes = gradient(potential_, units_, rules_);
  if (surrogate_ == potential_) return slopes;
  const std::vector<Expr> simpler = gradient(surrogate_, units_, rules_);
  ir::Substitution known(solver_.slopes());
  for (size_t k = 0; k < units_.size(); ++k) {
    if (phase_.pairings[k].degree != Rational(0)) slopes[k] = simpler[k] ? known(simpler[k]) : Expr{};
  }
  return slopes;
}

}  // namespace settle::derive

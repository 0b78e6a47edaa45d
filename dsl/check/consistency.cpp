#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "dsl/check/affine.h"
#include "dsl/check/statements.h"

namespace settle::dsl {
namespace {

// The first place, if any, at which an expression depends on each of these, itself or through a let.
struct Uses {
  const Expr* unit = nullptr;
  const Expr* grad = nullptr;
  const Expr* step = nullptr;
  bool step_in_subscript = false;

  void add(const Uses& other) {
    if (!unit) unit = other.unit;
    if (!grad) grad = other.grad;
    if (!step) step = other.step;
    step_in_subscript |= other.step_in_subscript;
  }
};

class Consistency {
 public:
  explicit Consistency(Checker& checker)
      : checker_(checker), program_(checker.program), faults_(checker.faults) {}

  void run() {
    for (const Phase& phase : program_.phases) {
      check_family(phase);
      check_values(phase);
      check_rules(phase);
      check_order(phase);
    }
    for (const Report& report : program_.reports) check_report(report);
    if (program_.learn) check_learn(*program_.learn);
    warn_of_unread_params();
  }

 private:
  Uses uses(const Expr& expr) {
    if (const auto known = uses_.find(&expr); known != uses_.end()) return known->second;
    const bool reads = expr.op == Op::Read || expr.op == Op::Grad;
    Uses result;
    if (reads && expr.array.kind == ArrayKind::Unit) result.unit = &expr;
    if (reads && expr.array.kind == ArrayKind::Param) read_params_.insert(expr.array.id);
    if (expr.op == Op::Grad) result.grad = &expr;
    result.step_in_subscript = std::ranges::any_of(expr.subscripts, names_step);
    if (expr.op == Op::Step || result.step_in_subscript) result.step = &expr;
    if (reads && expr.array.kind == ArrayKind::Let) result.add(uses(*program_.lets[expr.array.id].body));
    for (const ExprPtr& operand : expr.operands) result.add(uses(*operand));
    return uses_[&expr] = result;
  }

  // What holds for every expression that a phase evaluates.
  Uses evaluate(const Expr& root, const Phase& phase) {
    const Uses used = uses(root);
    if (used.step) checker_.ranges.check_steps(root, phase);
    if (used.step_in_subscript)
      program_.phases[&phase - program_.phases.data()].proved_steps = most_steps(phase);
    if (used.grad && phase.energies.empty()) {
      faults_.add(used.grad->span, fmt::format("phase '{}' uses grad, but has no energy", phase.name));
    }
    return used;
  }

  Uses evaluate(const Assignment& assignment, const Phase& phase) {
    Uses used = assignment.value ? evaluate(*assignment.value, phase) : Uses{};
    for (const ExprPtr& argument : assignment.arguments) used.add(evaluate(*argument, phase));
    return used;
  }

  void refuse_use(const Expr* use, Span statement, std::string_view what, std::string hint) {
    if (!use) return;
    faults_.add(statement,
                fmt::format("{} cannot depend on '{}'", what, excerpt(program_.sources, use->span)),
                std::move(hint));
  }

  void check_values(const Phase& phase) {
    for (const Term& term : phase.potentials) evaluate(*term.value, phase);
    for (const Term& term : phase.errors) evaluate(*term.value, phase);
    for (const Term& term : phase.energies) {
      refuse_use(evaluate(*term.value, phase).grad, term.span, "an energy",
                 "it would be defined by its own derivative");
    }
    for (const Assignment& rule : phase.rules) evaluate(rule, phase);
    constexpr const char* kOnce =
        "it is set once, before the first step; for a value that changes, write a rule";
    for (const Assignment& clamp : phase.clamps) {
      const Uses used = evaluate(clamp, phase);
      refuse_use(used.unit ? used.unit : used.step, clamp.span, "a clamp", kOnce);
    }
    for (const Assignment& start : phase.starts)
      refuse_use(evaluate(start, phase).step, start.span, "a start", kOnce);
  }

  void check_family(const Phase& phase) {
    if (phase.potentials.empty() || (phase.energies.empty() && phase.rules.empty())) return;
    const bool energy = !phase.energies.empty();
    faults_.add(
        energy ? phase.energies[0].span : phase.rules[0].span,
        fmt::format("phase '{}' has both a potential and {}", phase.name, energy ? "an energy" : "a rule"),
        fmt::format("the potential at {} already gives F for every array",
                    location(program_.sources, phase.potentials[0].span)));
  }

  static bool is_clamped(const Phase& phase, int unit) {
    return std::ranges::count(phase.clamps, unit, &Assignment::unit) > 0;
  }

  void check_rules(const Phase& phase) {
    const Solver& solver = phase.solver;
    for (const Assignment& rule : phase.rules) {
      if (!rule.distribution || is_clamped(phase, rule.unit)) continue;
      const std::string drawn =
          fmt::format("phase '{}' draws '{}' at each step", phase.name, program_.units[rule.unit].name);
      if (!phase.errors.empty()) {
        faults_.add(rule.span, drawn + ", so its error has no gradient", "learn from an energy instead");
      } else if (!solver.steps || (solver.method != Method::Damped && solver.method != Method::Sweep)) {
        faults_.add(rule.span, drawn + ", so it has no fixed point to find",
                    "solve it with sweep(steps = n) or damped(steps = n)");
      }
    }
  }

  // Whether a paired array may be left out depends on F, so a later stage checks those.
  void check_order(const Phase& phase) {
    const std::vector<OrderEntry>& order = phase.solver.order;
    if (order.empty()) return;
    std::vector<bool> covered(program_.units.size());
    for (const OrderEntry& entry : order) covered[entry.unit] = true;
    for (const Assignment& clamp : phase.clamps) covered[clamp.unit] = true;
    std::vector<std::string> missing;
    for (size_t unit = 0; unit < covered.size(); ++unit) {
      if (!covered[unit] && program_.units[unit].pair < 0) missing.push_back(program_.units[unit].name);
    }
    if (missing.empty()) return;
    faults_.add(phase.solver.span,
                fmt::format("the order of phase '{}' leaves out {}", phase.name, fmt::join(missing, ", ")),
                "an order names every array that is not clamped");
  }

  void check_report(const Report& report) {
    const Phase& phase = program_.phases[report.phase];
    if (report.kind == Report::Kind::Value) {
      evaluate(*report.value, phase);
      return;
    }
    for (const ArrayRef array : {report.scores, report.label}) {
      if (array.kind == ArrayKind::Let) evaluate(*program_.lets[array.id].body, phase);
    }
  }

  void check_learn(const Learn& learn) {
    if (std::ranges::all_of(program_.params, &Param::frozen)) {
      faults_.add(learn.span, "there is nothing to learn", "declare a param that is not frozen");
    }
    for (size_t id = 0; id < learn.weights.size(); ++id) {
      const Phase& phase = program_.phases[id];
      if (learn.weights[id] == 0 || !phase.errors.empty() || !phase.energies.empty() ||
          !phase.potentials.empty())
        continue;
      faults_.add(learn.span, fmt::format("phase '{}' has no objective to learn from", phase.name),
                  "give it an error or an energy");
    }
  }

  // Most often another param's name was written in its place.
  void warn_of_unread_params() {
    for (int id = 0; id < std::ssize(program_.params); ++id) {
      if (read_params_.contains(id)) continue;
      const Param& param = program_.params[id];
      program_.warnings.push_back(
          {Severity::Warning, param.span, fmt::format("no phase reads the param '{}'", param.name), {}});
    }
  }

  Checker& checker_;
  Program& program_;
  Faults& faults_;
  std::unordered_map<const Expr*, Uses> uses_;
  std::set<int> read_params_;
};

}  // namespace

void check_consistency(Checker& checker) { Consistency(checker).run(); }

}  // namespace settle::dsl

#include <fmt/format.h>

#include <algorithm>

#include "dsl/check/options.h"
#include "dsl/limits.h"

namespace settle::dsl {
namespace {

using syntax::Node;
using Verb = syntax::Assignment::Kind;

// Checks the statements of the top level or of one phase, and gathers them in a Phase that has no name.
class BlockChecker {
 public:
  explicit BlockChecker(Checker& checker) : checker_(checker), units_(checker.program.units) {}

  Phase run(const syntax::Block& block) && {
    for (const syntax::Term& term : block.terms) add(term);
    for (const syntax::Assignment& assignment : block.assignments) add(assignment);
    for (const syntax::Rate& rate : block.rates) add(rate);
    if (const syntax::Solve* solve = only_one(checker_, block.solves, "'solve'"))
      result_.solver = check_solver(checker_, *solve);
    return std::move(result_);
  }

 private:
  void add(const syntax::Term& term) {
    using Kind = syntax::Term::Kind;
    ExprPtr value = checker_.expressions.scalar(term.value);
    if (!value) return;
    std::vector<Term>& terms = term.kind == Kind::Potential ? result_.potentials
                               : term.kind == Kind::Energy  ? result_.energies
                                                            : result_.errors;
    terms.push_back({std::move(value), term.kind == Kind::HeldError, term.span});
  }

  void add(const syntax::Rate& rate) {
    const std::optional<double> value = real_in(checker_, rate.value, "a rate", kPositive);
    for (const syntax::Word& name : rate.units) {
      const std::optional<int> unit = checker_.names.unit(name);
      if (unit && value) add_once(result_.rates, UnitRate{*unit, *value, name.span}, "rate");
    }
  }

  void add(const syntax::Assignment& written) {
    const syntax::Word& name = written.target.name;
    if (written.kind == Verb::Start && name.text == "all" && !checker_.names.find(name))
      return start_all(written);
    const std::optional<int> unit = checker_.names.unit(name);
    if (!unit || !suits(written, units_[*unit])) return;
    std::optional<Assignment> assignment = right_side(written, &units_[*unit]);
    if (!assignment || !covers(*assignment, units_[*unit], written.kind)) return;
    assignment->unit = *unit;
    if (written.target.items.empty())
      assignment->indices = checker_.expressions.indices_over(units_[*unit].shape, name.span);
    switch (written.kind) {
      case Verb::Rule: return add_once(result_.rules, *std::move(assignment), "rule");
      case Verb::Clamp: return add_once(result_.clamps, *std::move(assignment), "clamp");
      case Verb::Start: return result_.starts.push_back(*std::move(assignment));
    }
  }

  void start_all(const syntax::Assignment& written) {
    if (!written.target.items.empty()) {
      return checker_.faults.add(written.target.name.span, "'start all' takes no indices",
                                 "write start all = 0.5");
    }
    std::optional<Assignment> start = right_side(written, nullptr);
    for (size_t unit = 0; start && unit < units_.size(); ++unit) {
      start->unit = static_cast<int>(unit);
      start->indices = checker_.expressions.indices_over(units_[unit].shape, written.target.name.span);
      result_.starts.push_back(*start);
    }
  }

  // Whether a statement of this form can be made of this array.
  bool suits(const syntax::Assignment& written, const Unit& unit) {
    const int faults_before = checker_.faults.count();
    const Span name = written.target.name.span;
    const size_t indices = written.target.items.size();
    if (written.kind != Verb::Start && unit.pair >= 0) {
      checker_.faults.add(name,
                          fmt::format("'{}' is paired, so only a potential or an error drives it", unit.name),
                          "a rule or a clamp is for an array that is declared with 'unit'");
    } else if (written.kind == Verb::Clamp && written.drawn) {
      checker_.faults.add(written.value.span, "a clamp cannot be drawn",
                          "draw it in a start: an array that nothing drives keeps its value");
    } else if (indices != 0 && indices != unit.shape.size()) {
      checker_.faults.add(
          name, fmt::format("{} needs one index for each axis, but has {}", with_shape(unit), indices));
    }
    return checker_.faults.count() == faults_before;
  }

  std::optional<Assignment> right_side(const syntax::Assignment& written, const Unit* unit) {
    Assignment result{.span = written.span};
    std::vector<const Node*> nodes = {&written.value};
    if (written.drawn) {
      result.distribution = check_distribution(checker_, written.value);
      if (!result.distribution) return {};
      nodes.clear();
      for (const Node& argument : written.value.items) nodes.push_back(&argument);
    }
    const std::optional<Indexed> indexed = checker_.expressions.indexed(written.target.items, nodes, unit);
    if (!indexed) return {};
    result.indices = indexed->indices;
    if (!written.drawn) {
      result.value = indexed->values[0];
      return result;
    }
    result.arguments = indexed->values;
    std::vector<std::optional<double>> known;
    known.reserve(result.arguments.size());
    for (const ExprPtr& argument : result.arguments) {
      known.push_back(argument->op == Op::Number ? std::optional(argument->number.value) : std::nullopt);
    }
    check_arguments(checker_, *result.distribution, known, written.value.span);
    return result;
  }

  bool covers(const Assignment& assignment, const Unit& unit, Verb verb) {
    for (size_t axis = 0; axis < assignment.indices.size(); ++axis) {
      const IndexVariable& index = checker_.program.indices[assignment.indices[axis]];
      const bool is_short = index.extent < unit.shape[axis];
      if (index.extent == unit.shape[axis] || (is_short && verb == Verb::Start)) continue;
      checker_.faults.add(
          index.span,
          fmt::format("the index '{}' takes {} values, but {} has {} there", index.name, index.extent,
                      with_shape(unit), unit.shape[axis]),
          is_short ? "only a start may cover a part; in a rule, choose with where(i < n, ..., ...)" : "");
      return false;
    }
    return true;
  }

  template <class Entry>
  void add_once(std::vector<Entry>& entries, Entry entry, std::string_view what) {
    const auto first = std::ranges::find(entries, entry.unit, &Entry::unit);
    if (first == entries.end()) return entries.push_back(std::move(entry));
    checker_.faults.add_repeat(entry.span, first->span,
                               fmt::format("the {} of '{}'", what, units_[entry.unit].name));
  }

  Checker& checker_;
  const std::vector<Unit>& units_;
  Phase result_;
};

template <class Entry>
void prepend(std::vector<Entry>& own, const std::vector<Entry>& top) {
  own.insert(own.begin(), top.begin(), top.end());
}

// Adds the top level's entries for the arrays that the phase has none for.
template <class Entry>
void inherit(std::vector<Entry>& own, std::vector<Entry> top) {
  std::erase_if(top,
                [&](const Entry& entry) { return std::ranges::count(own, entry.unit, &Entry::unit) > 0; });
  prepend(own, top);
}

void merge(Checker& checker, Phase& phase, const Phase& top) {
  const size_t statements = top.potentials.size() + top.errors.size() + top.energies.size() +
                            top.rules.size() + top.clamps.size() + top.starts.size() + top.rates.size() +
                            top.solver.order.size();
  checker.expressions.spend(static_cast<int64_t>(statements), phase.span);
  prepend(phase.potentials, top.potentials);
  prepend(phase.errors, top.errors);
  prepend(phase.energies, top.energies);
  inherit(phase.rules, top.rules);
  inherit(phase.clamps, top.clamps);
  inherit(phase.rates, top.rates);
  if (!phase.from) prepend(phase.starts, top.starts);
  if (phase.solver.method == Method::Default) phase.solver = top.solver;
}

void check_origin(Checker& checker, const syntax::Phase& written, Phase& phase) {
  if (!written.from) return;
  const syntax::Word& from = *written.from;
  const std::string chain = fmt::format("to go on from the update before, write 'from last {}'", phase.name);
  const auto is_named = [&](const auto& other) { return other.name.text == from.text; };
  phase.from_last = written.from_last;
  if (written.from_last) {
    if (from.text != phase.name)
      checker.faults.add(from.span, "'from last' must name the phase itself", chain);
  } else if (from.text == phase.name) {
    checker.faults.add(from.span, fmt::format("phase '{}' cannot start from itself", phase.name), chain);
  } else if (std::ranges::count(checker.program.phases, from.text, &Phase::name) == 0 &&
             std::ranges::any_of(checker.tree.phases, is_named)) {
    checker.faults.add(
        from.span, fmt::format("phase '{}' comes after '{}', which starts from it", from.text, phase.name),
        "move it up");
  } else {
    phase.from = find_phase(checker, from);
  }
}

}  // namespace

std::optional<int> find_phase(Checker& checker, const syntax::Word& name) {
  Vocabulary<int> phases;
  for (const Phase& phase : checker.program.phases)
    phases.emplace_back(phase.name, static_cast<int>(phases.size()));
  return look_up(checker, name, "phase", phases);
}

void check_phases(Checker& checker) {
  std::vector<Phase>& phases = checker.program.phases;
  Phase top = BlockChecker(checker).run(checker.tree.top);
  for (const syntax::Phase& written : checker.tree.phases) {
    if (phases.size() == kMaxPhases) {
      checker.faults.stop(written.name.span, fmt::format("a program may have at most {} phases", kMaxPhases));
    }
    Phase phase = BlockChecker(checker).run(written.block);
    phase.name = written.name.text;
    phase.span = written.name.span;
    if (const auto first = std::ranges::find(phases, phase.name, &Phase::name); first != phases.end()) {
      checker.faults.add_repeat(phase.span, first->span, fmt::format("the phase '{}'", phase.name));
    }
    check_origin(checker, written, phase);
    merge(checker, phase, top);
    phases.push_back(std::move(phase));
  }
  if (phases.empty()) {
    top.name = "main";
    phases.push_back(std::move(top));
  }
}

}  // namespace settle::dsl

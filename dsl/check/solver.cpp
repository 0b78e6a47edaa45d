#include <fmt/format.h>

#include "dsl/check/options.h"
#include "dsl/limits.h"

namespace settle::dsl {
namespace {

using syntax::Node;

std::optional<OrderEntry> order_entry(Checker& checker, const Node& node) {
  const bool wrapped = node.kind == Node::Kind::Call && node.items.size() == 1;
  const Node& array = wrapped ? node.items[0] : node;
  if (array.kind != Node::Kind::Name) {
    checker.faults.add(node.span, "an order lists whole unit arrays", "write z, each(z) or shuffled(z)");
    return {};
  }
  const std::optional<Visit> visit =
      wrapped ? look_up<Visit>(checker, node.name, "way to sweep",
                               {{"each", Visit::Each}, {"shuffled", Visit::Shuffled}})
              : Visit::Whole;
  const std::optional<int> unit = checker.names.unit(array.name);
  if (!visit || !unit) return {};
  return OrderEntry{*unit, *visit, node.span};
}

}  // namespace

Solver check_solver(Checker& checker, const syntax::Solve& solve) {
  const std::optional<Method> method = look_up<Method>(checker, solve.method.name, "solver",
                                                       {{"damped", Method::Damped},
                                                        {"sweep", Method::Sweep},
                                                        {"anderson", Method::Anderson},
                                                        {"newton", Method::Newton}});
  if (!method) return {};
  std::vector<std::string> known = {"rate", "steps", "tol", "max_steps"};
  if (method == Method::Sweep) known.emplace_back("order");
  if (method == Method::Anderson || method == Method::Newton) known.emplace_back("memory");
  const Options options(checker, solve.method.options, solve.method.name.text, known);

  Solver solver{.method = *method,
                .rate = options.real("rate", kPositive).value_or(1),
                .steps = options.whole("steps", 0, kMaxSteps),
                .tol = options.real("tol", kNotNegative),
                .max_steps = options.whole("max_steps", 1, kMaxSteps),
                .memory = options.whole("memory", 1, kMaxSolverMemory),
                .span = solve.span};
  for (const char* name : {"tol", "max_steps"}) {
    if (!options.find("steps") || !options.find(name)) continue;
    checker.faults.add(options.find(name)->name.span, fmt::format("'{}' cannot go with 'steps'", name),
                       "'steps' takes exactly that many; to stop early, give 'tol' and 'max_steps'");
  }
  for (const Node& node : options.list("order")) {
    checker.expressions.spend(1, node.span);
    if (const std::optional<OrderEntry> entry = order_entry(checker, node)) solver.order.push_back(*entry);
  }
  return solver;
}

}  // namespace settle::dsl

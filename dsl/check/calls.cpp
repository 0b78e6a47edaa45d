// Calls of fns and of built-ins.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dsl/check/expressions.h"
#include "dsl/limits.h"
#include "dsl/number.h"

namespace settle::dsl {
namespace {

using syntax::Node;

struct Builtin {
  Op op;
  size_t least = 1;  // arguments
  size_t most = 1;
};

constexpr Builtin kFunctions[] = {{Op::Abs},
                                  {Op::Relu},
                                  {Op::Sqrt},
                                  {Op::Exp},
                                  {Op::Log},
                                  {Op::Tanh},
                                  {Op::Sigmoid},
                                  {Op::Softplus},
                                  {Op::Where, 3, 3},
                                  {Op::Min, 2, kMaxArguments},
                                  {Op::Max, 2, kMaxArguments}};

constexpr Op kReductions[] = {Op::Sum, Op::MaxOver, Op::LogSumExp};

ExprPtr with_span(const ExprPtr& expr, Span span) {
  if (!expr) return nullptr;
  auto copy = std::make_shared<Expr>(*expr);
  copy->span = span;
  return copy;
}

}  // namespace

std::vector<std::string> Expressions::builtin_names() {
  std::vector<std::string> names = {"step", "grad", "floor"};
  for (const Builtin& function : kFunctions) names.emplace_back(spelling(function.op));
  for (const Op op : kReductions) names.emplace_back(spelling(op));
  return names;
}

ExprPtr Expressions::call(const Node& node) {
  const std::string& text = node.name.text;
  if (find_local(text)) {
    fault(node.name.span, fmt::format("'{}' is a scalar here, not a function", text), "to multiply, write *");
    return nullptr;
  }
  const Symbol* symbol = names_.find(node.name);
  if (!symbol) return node.kind == Node::Kind::Reduction ? reduction(node) : builtin_call(node);
  if (symbol->kind == Symbol::Kind::Pending || symbol->kind == Symbol::Kind::Broken) return nullptr;
  if (node.kind == Node::Kind::Reduction) {
    fault(node.name.span, fmt::format("'{}' is {}, not a reduction", text, Names::describe(*symbol)));
    return nullptr;
  }
  if (symbol->kind == Symbol::Kind::Function) return inline_call(node, *symbol->function);
  fault(node.name.span, fmt::format("'{}' is {}, not a function", text, Names::describe(*symbol)),
        "subscripts go in [ ], and a product needs its *");
  return nullptr;
}

bool Expressions::has_arity(const Node& node, size_t least, size_t most) {
  if (node.items.size() >= least && node.items.size() <= most) return true;
  const std::string count = least == most ? std::to_string(least) : fmt::format("{} to {}", least, most);
  fault(node.span, fmt::format("'{}' takes {} argument{}, not {}", node.name.text, count,
                               most == 1 ? "" : "s", node.items.size()));
  return false;
}

ExprPtr Expressions::inline_call(const Node& node, const syntax::Function& function) {
  if (!has_arity(node, function.parameters.size(), function.parameters.size())) return nullptr;
  std::vector<Local> arguments;
  arguments.reserve(node.items.size());
  for (size_t place = 0; place < node.items.size(); ++place) {
    arguments.push_back({function.parameters[place], lower(node.items[place])});
  }
  // Without its arguments the body could show nothing that its declaration did not.
  if (std::ranges::any_of(arguments, [](const Local& argument) { return !argument.value; })) return nullptr;

  std::vector<Local> outer_locals = std::exchange(locals_, std::move(arguments));
  const std::optional<Span> outer_call = std::exchange(outermost_call_, outermost_call_.value_or(node.span));
  const ExprPtr body = lower(function.body);
  outermost_call_ = outer_call;
  locals_ = std::move(outer_locals);
  return with_span(body, node.span);
}

bool Expressions::check_function(const syntax::Function& function) {
  const int faults_before = faults_.count();
  if (function.parameters.size() > kMaxArguments) {
    fault(function.parameters[kMaxArguments].span,
          fmt::format("a fn may have at most {} arguments", kMaxArguments));
    return false;
  }
  for (const syntax::Word& parameter : function.parameters) {
    if (const Local* first = find_local(parameter.text)) {
      faults_.add_repeat(parameter.span, first->name.span, fmt::format("the argument '{}'", parameter.text));
    }
    locals_.push_back({.name = parameter});
  }
  const size_t indices = program_.indices.size();
  lower(function.body);
  program_.indices.resize(indices);
  origins_.resize(indices);
  locals_.clear();
  return faults_.count() == faults_before;
}

ExprPtr Expressions::builtin_call(const Node& node) {
  if (node.name.text == "grad") return grad(node);
  if (node.name.text == "floor") {
    const std::optional<Number> value =
        has_arity(node, 1, 1) ? constant(node.items[0], "the argument of floor") : std::nullopt;
    return value ? make({.op = Op::Number, .span = node.span, .number = floor(*value)}) : nullptr;
  }
  const auto* function =
      std::ranges::find(kFunctions, node.name.text, [](Builtin known) { return spelling(known.op); });
  if (function == std::end(kFunctions)) {
    unknown(node);
    return nullptr;
  }
  std::optional<std::vector<ExprPtr>> arguments = lower_all(node.items);
  if (!has_arity(node, function->least, function->most) || !arguments) return nullptr;
  if (function->least == function->most) return operation(function->op, *std::move(arguments), node.span);
  ExprPtr result = arguments->front();
  for (const ExprPtr& next : std::span(*arguments).subspan(1))
    result = operation(function->op, {result, next}, node.span);
  return result;
}

ExprPtr Expressions::grad(const Node& node) {
  if (!has_arity(node, 2, 2)) return nullptr;
  const Node& of = node.items[0];
  const Node& by = node.items[1];
  const bool by_array =
      (by.kind == Node::Kind::Name || by.kind == Node::Kind::Element) && !find_local(by.name.text);
  if (of.kind != Node::Kind::Name || of.name.text != "energy" || !by_array) {
    fault(node.span, "grad takes the word 'energy' and an element of a unit array",
          "write grad(energy, x[i])");
    return nullptr;
  }
  const std::optional<int> unit = names_.unit(by.name);
  return unit ? with_span(element(by, {ArrayKind::Unit, *unit}, Op::Grad), node.span) : nullptr;
}

ExprPtr Expressions::reduction(const Node& node) {
  const bool is_min = node.name.text == "min";
  const auto* op = std::ranges::find(kReductions, is_min ? "max" : node.name.text, spelling);
  if (op == std::end(kReductions)) {
    faults_.add_unknown(node.name.span, "reduction", node.name.text, {"sum", "max", "min", "logsumexp"});
    return nullptr;
  }
  const auto binders = std::span(node.items).first(node.items.size() - 1);
  const std::optional<Indexed> body = lower_under(binders, {&node.items.back()}, nullptr);
  if (!body) return nullptr;
  const auto signed_for_min = [&](const ExprPtr& value) {
    return is_min ? operation(Op::Negate, {value}, node.span) : value;
  };
  return signed_for_min(make({.op = *op,
                              .span = node.span,
                              .operands = {signed_for_min(body->values[0])},
                              .indices = body->indices}));
}

}  // namespace settle::dsl

// Names, elements, operators and constants.
#include "dsl/check/expressions.h"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/check/affine.h"
#include "dsl/library.h"
#include "dsl/limits.h"
#include "dsl/number.h"

namespace settle::dsl {
namespace {

using syntax::Node;

bool is_number(const ExprPtr& expr) { return expr->op == Op::Number; }

// The first part of an expression that is not known at compile time.
const Expr& first_variable(const Expr& expr) {
  const auto found = std::ranges::find_if_not(expr.operands, is_number);
  return found == expr.operands.end() || !expr.indices.empty() ? expr : first_variable(**found);
}

std::string library_hint(const std::string& name) {
  for (const LibraryFile& file : standard_library()) {
    if (file.text.find(fmt::format("\nfn {}(", name)) != std::string_view::npos) {
      return fmt::format("it is in the standard library: add 'use {}'", file.name);
    }
  }
  return {};
}

}  // namespace

ExprPtr Expressions::scalar(const Node& node) {
  const std::optional<Indexed> result = indexed({}, {&node});
  return result ? result->values[0] : nullptr;
}

std::optional<Number> Expressions::constant(const Node& node, std::string_view what) {
  const ExprPtr value = lower(node);
  if (!value) return {};
  if (is_number(value)) return value->number;
  const Expr& culprit = first_variable(*value);
  if (!culprit.operands.empty() && culprit.indices.empty()) {
    ranges_.check(culprit, {});  // which says why these numbers did not fold
  } else {
    fault(culprit.span,
          fmt::format("{} must be known at compile time, and {} is not", what, quote(culprit.span)),
          "use numbers and consts");
  }
  return {};
}

std::optional<int64_t> Expressions::whole(const Node& node, std::string_view what, int64_t low,
                                          int64_t high) {
  const std::optional<Number> number = constant(node, what);
  if (!number) return {};
  const std::optional<int64_t> value = whole_value(*number, high);
  if (value && *value >= low) return value;
  fault(node.span,
        fmt::format("{} must be a whole number in {}..{}, not {}", what, low, high, number->value));
  return {};
}

void Expressions::spend(int64_t operations, Span span) {
  operations_ += operations;
  if (operations_ <= kMaxOperations) return;
  faults_.stop(
      outermost_call_.value_or(span),
      fmt::format("the program has more than {} operations, with each fn written out", kMaxOperations),
      "a let is written out only once, however often it is read");
}

void Expressions::check_depth(int depth, Span span) {
  if (depth <= kMaxDepth) return;
  faults_.stop(
      outermost_call_.value_or(span),
      fmt::format("this is more than {} operations deep, with the fns and lets that it uses", kMaxDepth),
      "stack like layers along an axis of one array");
}

ExprPtr Expressions::lower(const Node& node) {
  spend(1, node.span);
  check_depth(++nesting_, node.span);
  ExprPtr result = lower_kind(node);
  --nesting_;
  return result;
}

ExprPtr Expressions::lower_kind(const Node& node) {
  switch (node.kind) {
    case Node::Kind::Number: return make({.op = Op::Number, .span = node.span, .number = node.number});
    case Node::Kind::Name:
    case Node::Kind::Element: return name(node);
    case Node::Kind::Call:
    case Node::Kind::Reduction: return call(node);
    case Node::Kind::Operation: {
      std::optional<std::vector<ExprPtr>> operands = lower_all(node.items);
      return operands ? operation(node.op, *std::move(operands), node.span) : nullptr;
    }
    case Node::Kind::List: break;
  }
  fault(node.span, "a list is not a value", "group with ( ), and load the values of an array from a file");
  return nullptr;
}

std::optional<std::vector<ExprPtr>> Expressions::lower_all(const std::vector<Node>& nodes) {
  std::vector<ExprPtr> values;
  values.reserve(nodes.size());
  for (const Node& node : nodes) values.push_back(lower(node));
  if (std::ranges::count(values, nullptr) > 0) return {};
  return values;
}

const Expressions::Local* Expressions::find_local(const std::string& name) const {
  const auto found = std::find_if(locals_.rbegin(), locals_.rend(),
                                  [&](const Local& local) { return local.name.text == name; });
  return found == locals_.rend() ? nullptr : &*found;
}

ExprPtr Expressions::name(const Node& node) {
  const std::string& text = node.name.text;
  if (const Local* local = find_local(text)) {
    if (node.kind == Node::Kind::Element) {
      fault(node.name.span, fmt::format("'{}' is {} here, not an array", text,
                                        local->is_index ? "an index" : "a scalar argument"));
      return nullptr;
    }
    if (!local->value) return nullptr;
    spend(local->value->size - 1, node.span);  // the node is shared, but a walk meets it at each use
    if (!local->is_index) return local->value;
    return make({.op = Op::Index, .span = node.span, .indices = local->value->indices});
  }
  const Symbol* symbol = names_.find(node.name);
  if (!symbol) {
    if (text == "step" && node.kind == Node::Kind::Name) return make({.op = Op::Step, .span = node.span});
    unknown(node);
    return nullptr;
  }
  if (symbol->kind == Symbol::Kind::Constant && node.kind == Node::Kind::Name) {
    return make({.op = Op::Number, .span = node.span, .number = symbol->number});
  }
  const std::optional<ArrayRef> array = names_.array(node.name);
  return array ? element(node, *array, Op::Read) : nullptr;
}

void Expressions::unknown(const Node& node) {
  const std::string& text = node.name.text;
  std::vector<std::string> candidates = names_.all();
  for (const Local& local : locals_) candidates.push_back(local.name.text);
  const std::vector<std::string> builtins = builtin_names();
  candidates.insert(candidates.end(), builtins.begin(), builtins.end());
  if (std::ranges::count(builtins, text) > 0) {
    return fault(node.span, fmt::format("the built-in '{}' cannot be used in this way", text),
                 "functions are called as tanh(x), reductions as sum(i: x[i]), and 'step' stands alone");
  }
  std::string hint = library_hint(text);
  if (hint.empty() && (subscript_nesting_ == 0 || text.size() > 1)) hint = did_you_mean(text, candidates);
  if (hint.empty() && subscript_nesting_ > 0) {
    hint = fmt::format("an index is bound by a reduction, as in sum({}: ...), or on the left of '='", text);
  }
  fault(node.name.span, fmt::format("unknown name '{}'", text), hint);
}

ExprPtr Expressions::element(const Node& node, ArrayRef array, Op op) {
  const Declaration& declaration = program_.declaration(array);
  ++subscript_nesting_;
  const std::optional<std::vector<ExprPtr>> values = lower_all(node.items);
  --subscript_nesting_;
  if (node.items.size() != declaration.shape.size()) {
    fault(node.span,
          fmt::format("{} takes {} subscript{}, not {}", with_shape(declaration), declaration.shape.size(),
                      declaration.shape.size() == 1 ? "" : "s", node.items.size()),
          node.items.empty() ? "expressions are of scalars: name an element, as in sum(i: x[i])" : "");
    return nullptr;
  }
  if (!values) return nullptr;
  Expr result{.op = op, .span = node.span, .array = array};
  if (array.kind == ArrayKind::Let) result.depth += program_.lets[array.id].body->depth;
  for (size_t axis = 0; axis < values->size(); ++axis) {
    const Expr& value = *(*values)[axis];
    std::optional<Subscript> subscript = to_subscript(value);
    if (!subscript) {
      fault(value.span, fmt::format("{} cannot be a subscript", quote(value.span)),
            "a subscript adds whole multiples, up to 2^26, of indices, 'step' and elements of index tables");
      return nullptr;
    }
    if (value.op == Op::Index && !stand_bare(value.indices[0], declaration, axis, value.span)) return nullptr;
    result.subscripts.push_back(*std::move(subscript));
    result.depth = std::max(result.depth, value.depth + 1);
    result.size += value.size;
  }
  return make(std::move(result));
}

ExprPtr Expressions::operation(Op op, std::vector<ExprPtr> operands, Span span) {
  if (op == Op::Where && is_number(operands[0])) return operands[operands[0]->number.value != 0 ? 1 : 2];
  if (std::ranges::all_of(operands, is_number)) {
    // One that is not finite stays as it is, since a `where` may yet drop it.
    const std::optional<Number> folded = fold(op, operands.front()->number, operands.back()->number);
    if (folded) return make({.op = Op::Number, .span = span, .number = *folded});
  }
  return make({.op = op, .span = span, .operands = std::move(operands)});
}

ExprPtr Expressions::make(Expr expr) {
  for (const ExprPtr& operand : expr.operands) {
    expr.depth = std::max(expr.depth, operand->depth + 1);
    expr.size += operand->size;
  }
  check_depth(expr.depth, expr.span);
  return std::make_shared<const Expr>(std::move(expr));
}

void Expressions::fault(Span span, std::string message, std::string hint) {
  if (outermost_call_)
    message += fmt::format(", in the call at {}", location(program_.sources, *outermost_call_));
  faults_.add(span, std::move(message), std::move(hint));
}

std::string Expressions::quote(Span span) const {
  return fmt::format("'{}'", excerpt(program_.sources, span));
}

}  // namespace settle::dsl

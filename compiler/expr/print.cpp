#include "compiler/expr/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "compiler/expr/rewrite.h"

namespace settle::ir {
namespace {

constexpr std::array kOpNames = {"",     "",        "",         "",      "",        "",     "pow",
                                 "min",  "max",     "abs",      "relu",  "sign",    "exp",  "log",
                                 "tanh", "sigmoid", "softplus", "<",     "<=",      "==",   "!=",
                                 "and",  "or",      "not",      "where", "uniform", "pack", "dot"};
static_assert(kOpNames.size() == size_t(Op::DotPair) + 1);

std::string axis_name(int64_t position) {
  constexpr std::string_view kLetters = "ijklmn";
  return position < std::ssize(kLetters) ? std::string(1, kLetters[position]) : fmt::format("i{}", position);
}

std::string ranges(const Shape& extents, size_t first = 0) {
  std::vector<std::string> parts;
  for (size_t k = first; k < extents.size(); ++k)
    parts.push_back(fmt::format("{} < {}", axis_name(k), extents[k]));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string subscripted(const std::string& name, const std::string& subscripts) {
  return subscripts.empty() ? name : fmt::format("{}[{}]", name, subscripts);
}

template <class Number>
std::string linear(const std::vector<std::string>& terms, const std::vector<Number>& coefficients,
                   Number offset) {
  std::string text;
  const auto append = [&](Number coefficient, const std::string& term) {
    text += text.empty() ? (coefficient < 0 ? "-" : "") : (coefficient < 0 ? " - " : " + ");
    const Number size = std::abs(coefficient);
    text += term.empty() ? fmt::format("{}", size) : size == 1 ? term : fmt::format("{} * {}", size, term);
  };
  for (size_t k = 0; k < terms.size(); ++k) append(coefficients[k], terms[k]);
  if (offset != 0 || text.empty()) append(offset, "");
  return text;
}

class Printer {
 public:
  std::string run(const std::vector<Output>& outputs) {
    scopes_.emplace_back();
    for (Array array : reachable(Graph{nullptr, outputs})) {
      if (!array->loops) define(array);
    }
    for (const Output& output : outputs)
      scopes_[0].text += fmt::format("output {} = {}\n", output.name, define(output.value));
    return scopes_[0].text;
  }

 private:
  struct Scope {
    int depth = -1;
    std::string text;
    std::unordered_map<uint32_t, std::string> names;
  };

  size_t scope_of(const Node& node) const {
    size_t scope = scopes_.size() - 1;
    while (scope > 0 && !(node.loops >> scopes_[scope].depth & 1U)) --scope;
    return scope;
  }

  void line(size_t scope, const std::string& text) {
    scopes_[scope].text += std::string(2 * scope, ' ') + text + "\n";
  }

  std::string define(Array array) {
    if (array->kind == ArrayKind::Variable) return array->name;
    if (array->kind == ArrayKind::Carried) return fmt::format("carry{}.{}", array->depth, array->slot);
    if (array->kind == ArrayKind::Result) return fmt::format("{}.{}", define(array->loop), array->slot);
    const size_t scope = scope_of(*array);
    if (scopes_[scope].names.contains(array.id())) return scopes_[scope].names[array.id()];
    const std::string value = definition(array);
    const Origin* origin = array->context->origin(array);
    const std::string name = fmt::format("{}%{}", origin ? origin->name : "", count_++);
    const std::string source = origin && origin->line > 0 ? fmt::format("  # line {}", origin->line) : "";
    line(scope, fmt::format("{}{} = {}{}", array->per_sample ? "" : "shared ",
                            subscripted(name, ranges(array->shape)), value, source));
    return scopes_[scope].names[array.id()] = name;
  }

  std::string definition(Array array) {
    if (array->kind == ArrayKind::Constant) return fmt::format("{}", array->data);
    const std::string body = shared_text(array->body);
    if (array->kind == ArrayKind::Map) return body;
    if (array->kind == ArrayKind::Scatter) {
      return fmt::format("scatter({}: [{}] += {})", ranges(array->domain), list(array->target), body);
    }
    if (array->kind == ArrayKind::Sort) return fmt::format("sort({}: {})", ranges(array->domain), body);
    std::string over = ranges(array->domain, array->shape.size());
    if (!array->run.empty()) over += fmt::format(" within [{})", list(array->run));
    if (array->over_batch) over = over.empty() ? "batch" : "batch, " + over;
    return fmt::format("{}({}: {})", array->reducer == Reducer::Sum ? "sum" : "max", over, body);
  }

  std::string define(Loop loop) {
    const size_t scope = scope_of(*loop);
    if (scopes_[scope].names.contains(loop.id())) return scopes_[scope].names[loop.id()];
    std::vector<Scope> hidden(scopes_.begin() + int(scope) + 1, scopes_.end());
    scopes_.resize(scope + 1);
    std::vector<std::string> initial;
    for (const Carry& carry : loop->carries) initial.push_back(define(carry.initial));
    scopes_.push_back({loop->depth});
    std::vector<std::string> updates;
    for (size_t slot = 0; slot < loop->carries.size(); ++slot) {
      const Carry& carry = loop->carries[slot];
      const std::string place = subscripted(define(carried(loop, int(slot))), list(carry.position));
      updates.push_back(fmt::format("{} <- {}", place, define(carry.next)));
    }
    for (const std::string& update : updates) line(scope + 1, update);
    const std::string body = std::move(scopes_.back().text);
    scopes_.pop_back();
    const std::string name = fmt::format("loop%{}", count_++);
    const std::string test = loop->active < 0 ? "" : " while " + define(carried(loop, loop->active));
    line(scope, fmt::format("{} = for step{} < {}{} from ({})", name, loop->depth, text(loop->trips), test,
                            fmt::join(initial, ", ")));
    scopes_[scope].text += body;
    scopes_.insert(scopes_.end(), hidden.begin(), hidden.end());
    return scopes_[scope].names[loop.id()] = name;
  }

  template <class Item>
  std::vector<std::string> texts(const std::vector<Item>& items) {
    std::vector<std::string> all;
    all.reserve(items.size());
    for (Item item : items) all.push_back(text(item));
    return all;
  }

  template <class Item>
  std::string list(const std::vector<Item>& items) {
    return fmt::format("{}", fmt::join(texts(items), ", "));
  }

  std::string text(Index index) {
    switch (index->op) {
      case IndexOp::Affine: return linear(texts(index->operands), index->coefficients, index->value);
      case IndexOp::Axis: return axis_name(index->value);
      case IndexOp::Counter: return fmt::format("step{}", index->value);
      case IndexOp::Lookup: return subscripted(define(index->table), list(index->operands));
      case IndexOp::Quotient: return fmt::format("div({}, {})", list(index->operands), index->value);
      case IndexOp::Remainder: return fmt::format("mod({}, {})", list(index->operands), index->value);
      case IndexOp::Shuffle: return fmt::format("shuffle{}({})", index->value, list(index->operands));
    }
    return "";
  }

  // Names each repeated subexpression, or the text could be exponential in the size of the expression.
  std::string shared_text(Expr root) {
    for (Array array : arrays_read(root)) define(array);
    std::unordered_map<Expr, int> uses;
    const std::vector<Expr> nodes = subexpressions(root);
    for (Expr node : nodes) {
      for (Expr operand : node->operands) ++uses[operand];
    }
    std::string bindings;
    for (Expr node : nodes) {
      if (uses[node] < 2 || node->operands.empty()) continue;
      const std::string name = fmt::format("t{}", bound_.size());
      bindings += fmt::format("let {} = {} in ", name, text(node));
      bound_[node] = name;
    }
    bindings += text(root);
    bound_.clear();
    return bindings;
  }

  static bool is_infix(Op op) { return op >= Op::Less && op <= Op::Or; }

  std::vector<std::string> grouped_operands(Expr e) {
    std::vector<std::string> all = texts(e->operands);
    for (size_t k = 0; k < all.size(); ++k) {
      const Op op = e->operands[k]->op;
      const bool is_loose =
          op == Op::Add || is_infix(op) || (e->op == Op::Power && (op == Op::Multiply || op == Op::Power));
      if (is_loose && !bound_.contains(e->operands[k])) all[k] = "(" + all[k] + ")";
    }
    return all;
  }

  std::string text(Expr e) {
    if (bound_.contains(e)) return bound_[e];
    const char* name = kOpNames[size_t(e->op)];
    switch (e->op) {
      case Op::Constant: return fmt::format("{}", e->value);
      case Op::IndexValue: return text(e->indices[0]);
      case Op::Read: return subscripted(define(e->array), list(e->indices));
      case Op::Add: return linear(grouped_operands(e), e->coefficients, e->value);
      case Op::Multiply: return fmt::format("{}", fmt::join(grouped_operands(e), " * "));
      case Op::Power:
        if (dsl::is_whole(e->exponent))
          return fmt::format("{}^{}", grouped_operands(e)[0], e->exponent.numerator());
        return fmt::format("{}^({}/{})", grouped_operands(e)[0], e->exponent.numerator(),
                           e->exponent.denominator());
      case Op::Uniform: return fmt::format("uniform{}({})", e->value, list(e->indices));
      default:
        if (is_infix(e->op))
          return fmt::format("{}", fmt::join(grouped_operands(e), fmt::format(" {} ", name)));
        return fmt::format("{}({})", name, list(e->operands));
    }
  }

  std::vector<Scope> scopes_;
  std::unordered_map<Expr, std::string> bound_;
  int count_ = 0;
};

}  // namespace

std::string print(const Graph& graph) { return Printer().run(graph.outputs); }
std::string print(Array array) { return Printer().run({{"value", array}}); }

}  // namespace settle::ir

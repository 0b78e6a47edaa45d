#include "tests/compiler/expression_writer.h"

#include <algorithm>

namespace settle::test {
namespace {

constexpr int64_t kMostWeights = 9000;
constexpr int64_t kMostPoints = 1200;  // of a scope that may get another index

std::string number(int64_t value) { return std::to_string(value); }

template <class Item>
std::string listed(const std::vector<Item>& items, auto text_of) {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : ", ") + text_of(item);
  return text;
}

std::string bracketed(const std::string& name, const std::string& list) {
  return list.empty() ? name : name + "[" + list + "]";
}

std::vector<Extent> shape_of(const Scope& scope) {
  std::vector<Extent> shape;
  for (const Index& index : scope) shape.push_back(index.extent);
  return shape;
}

int64_t points(const Scope& scope) { return Declared{"", shape_of(scope)}.size(); }

Scope operator+(Scope a, const Scope& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

}  // namespace

int64_t Declared::size() const {
  int64_t size = 1;
  for (const Extent& extent : shape) size *= extent.size;
  return size;
}

std::string fill(std::string_view pattern, std::initializer_list<std::string> parts) {
  std::string text;
  for (size_t k = 0; k < pattern.size(); ++k) {
    text += pattern[k] == '$' ? parts.begin()[pattern[++k] - '0'] : std::string(1, pattern[k]);
  }
  return text;
}

std::string element(const std::string& name, const Scope& scope) {
  return bracketed(name, listed(scope, [](const Index& index) { return index.name; }));
}

std::string declaration(const Declared& array) {
  return bracketed(array.name, listed(array.shape, [](const Extent& extent) { return extent.text; }));
}

std::string reduction(const std::string& kind, const Scope& over, const std::string& body) {
  if (over.empty()) return "(" + body + ")";
  return fill("$0($1: $2)",
              {kind, listed(over, [](const Index& i) { return i.name + " < " + i.extent.text; }), body});
}

Declared ExpressionWriter::name_array(const std::string& prefix, std::vector<Extent> shape) {
  return {prefix + number(names_++), std::move(shape)};
}

Extent ExpressionWriter::constant(int64_t size) {
  Extent extent{"n" + number(names_++), size};
  declare(fill("const $0 = $1", {extent.text, number(size)}));
  return extent;
}

Declared ExpressionWriter::input(std::vector<Extent> shape) {
  Declared array = name_array("x", std::move(shape));
  declare("input " + declaration(array));
  return array;
}

Scope ExpressionWriter::indices(const std::vector<Extent>& shape) {
  Scope scope;
  for (const Extent& extent : shape) scope.push_back({"i" + number(names_++), extent});
  return scope;
}

std::string ExpressionWriter::constraints(const std::vector<Extent>& shape) {
  const size_t rank = shape.size();
  if (rank >= 2 && shape[rank - 1] == shape[rank - 2] && dice_.one_in(2))
    return dice_.pick({" symmetric", " hollow", " symmetric hollow"});
  if (rank >= 2 && dice_.one_in(8)) return " spectral(0.5)";
  return parameters_.size() > 1 && dice_.one_in(6) ? dice_.pick({" nonnegative", " frozen", " lr_scale(0.5)"})
                                                   : "";
}

// A parameter over the scope. It may be one that is in use already, or its transpose.
std::string ExpressionWriter::weight(const Scope& scope, int64_t fan_in) {
  for (const Declared& old : parameters_) {
    const Scope reversed(scope.rbegin(), scope.rend());
    if (old.shape == shape_of(reversed) && dice_.one_in(2)) return element(old.name, reversed);
    if (old.shape == shape_of(scope) && dice_.one_in(3)) return element(old.name, scope);
  }
  const Declared array = parameters_.emplace_back(name_array("w", shape_of(scope)));
  declare(fill("param $0 ~ normal(0, 0.3 / sqrt($1))$2",
               {declaration(array), number(fan_in), constraints(array.shape)}));
  return element(array.name, scope);
}

std::string ExpressionWriter::subscript(const Extent& extent, const Scope& scope, bool may_name_step,
                                        std::string& guard) {
  const auto guarded = [&](const std::string& position) {
    guard += fill("$0$1 >= 0 and $1 < $2", {guard.empty() ? "" : " and ", position, extent.text});
    return position;
  };
  if (may_name_step && dice_.one_in(4)) return guarded("step");
  if (scope.empty() || dice_.one_in(12)) return dice_.one_in(2) ? "0" : extent.text + " - 1";
  Scope alike = scope;
  std::erase_if(alike, [&](const Index& index) { return index.extent != extent; });
  if (!alike.empty() && !dice_.one_in(4))
    return fill(dice_.one_in(8) ? "$1 - 1 - $0" : "$0", {dice_.pick(alike).name, extent.text});

  const Index a = dice_.pick(scope);
  const Index& b = scope.back();
  if (dice_.one_in(4)) {
    const Declared table = name_array("t", {a.extent});
    declare(fill("index $0 < $1", {declaration(table), extent.text}));
    return element(table.name, {a});
  }
  const int64_t stride = dice_.pick({1, 1, 2, 3});
  const int64_t second = a.name == b.name ? 0 : dice_.pick({0, 1, 1, -1});
  // A bare index would have to have the extent of the axis.
  const int64_t shift = stride == 1 && second == 0 ? dice_.pick({1, -1}) : dice_.pick({0, 0, 1, -1});
  std::string position = stride == 1 ? a.name : fill("$0 * $1", {number(stride), a.name});
  if (second != 0) position += (second > 0 ? " + " : " - ") + b.name;
  if (shift != 0) position += shift > 0 ? " + 1" : " - 1";
  const int64_t highest = stride * (a.extent.size - 1) + second * (b.extent.size - 1) + shift;
  const bool fits = second >= 0 && shift >= 0 && highest < extent.size;
  return fits ? position : guarded(position);
}

std::string ExpressionWriter::read(const Declared& source, const Scope& scope, bool may_name_step) {
  std::string guard;
  const std::string value = bracketed(source.name, listed(source.shape, [&](const Extent& extent) {
                                        return subscript(extent, scope, may_name_step, guard);
                                      }));
  return guard.empty() ? value : fill("where($0, $1, 0)", {guard, value});
}

// Leading axes that the source shares with the scope may be kept, or shifted by one, as in a stack of layers.
std::string ExpressionWriter::dense(const Declared& source, const Scope& scope) {
  const bool is_stack = source.shape.size() > 1 && !scope.empty() && source.shape[0] == scope[0].extent;
  const Scope over = indices({source.shape.begin() + (is_stack ? 1 : 0), source.shape.end()});
  Scope own = scope;
  while (!own.empty() && points(own + over) > kMostWeights) own.erase(own.begin());
  const std::string w = weight(dice_.one_in(2) ? own + over : over + own, points(over) + points(own));
  if (!is_stack) return reduction("sum", over, w + " * " + element(source.name, over));
  const bool is_shifted = dice_.one_in(2);
  const Index layer{scope[0].name + (is_shifted ? " - 1" : "")};
  const std::string sum = reduction("sum", over, w + " * " + element(source.name, Scope{layer} + over));
  return is_shifted ? fill("where($0 > 0, $1, 0)", {scope[0].name, sum}) : sum;
}

std::string ExpressionWriter::linear(const Declared& source, const Scope& scope) {
  const int64_t kind = dice_.below(8);
  if (kind < 5 && points(scope) * source.size() <= 2 * kMostWeights) return dense(source, scope);
  if (kind == 5 || points(scope) > kMostPoints)
    return fill("$0 * $1", {dice_.one_in(2) ? "0.25" : weight(scope, 2), read(source, scope)});
  const Scope window =
      indices(std::vector<Extent>(dice_.pick({1, 1, 2}), dice_.pick<Extent>({{"2", 2}, {"3", 3}})));
  const Scope filters = scope.empty() || dice_.one_in(2) ? window : Scope{scope[0]} + window;
  return reduction("sum", window,
                   fill("$0 * $1", {weight(filters, 2 * points(window)), read(source, scope + window)}));
}

std::string ExpressionWriter::squashed(const std::string& value) {
  return fill(dice_.pick({"($0)", "tanh($0)", "tanh($0)", "sigmoid($0)", "relu($0)", "softplus($0)"}),
              {value});
}

std::string ExpressionWriter::leaf(const Vocabulary& words, const Scope& scope) {
  switch (dice_.below(12)) {
    case 0: return dice_.pick({"0", "1", "0.5", "(-0.75)"});
    case 1:
      if (words.step && dice_.one_in(2)) return "(1 / (step + 1))";
      return scope.empty() ? "2" : fill("($0 / 16)", {dice_.pick(scope).name});
    case 2: return weight(scope.empty() ? scope : Scope{dice_.pick(scope)}, 1);
    case 3:
    case 4:
    case 5:
    case 6: return linear(dice_.pick(words.arrays), scope);
    default: return read(dice_.pick(words.arrays), scope, words.step);
  }
}

// A threshold is a number that no value is likely to equal, or rounding would decide.
std::string ExpressionWriter::condition(const Vocabulary& words, const Scope& scope, int depth) {
  if (depth > 0 && dice_.one_in(4)) {
    return fill(dice_.pick({"($0 and $1)", "($0 or $1)", "(not $0 or $1)"}),
                {condition(words, scope, depth - 1), condition(words, scope, 0)});
  }
  if (!scope.empty() && dice_.one_in(2)) {
    return fill("($0 $1 $2)", {dice_.pick(scope).name, dice_.pick({"<", "<=", "==", "!=", ">"}),
                               dice_.one_in(2) ? "1" : dice_.pick(scope).name});
  }
  return fill("($0 $1 0.0137)", {any(words, scope, depth), dice_.pick({"<", "<=", ">", ">="})});
}

std::string ExpressionWriter::any(const Vocabulary& words, const Scope& scope, int depth) {
  if (depth == 0 || dice_.one_in(5)) return leaf(words, scope);
  const auto operand = [&] { return any(words, scope, depth - 1); };
  switch (dice_.below(10)) {
    case 0:
    case 1: return squashed(operand());
    case 2:
      return fill(dice_.pick({"abs($0)", "(-$0)", "exp(-($0)^2)", "log(1 + ($0)^2)", "sqrt(1 + ($0)^2)",
                              "(tanh($0)^3)", "(sigmoid($0)^(2/3))", "((1 + ($0)^2)^(-1/5))", "(2^tanh($0))",
                              "(softplus($0)^1.37)"}),
                  {operand()});
    case 3: return fill("where($0, $1, $2)", {condition(words, scope, depth - 1), operand(), operand()});
    case 4:
    case 5: {
      if (points(scope) > kMostPoints / 8) return operand();
      const std::vector<Extent> shape = dice_.pick(words.arrays).shape;
      const Scope over = indices({shape.empty() ? Extent{"3", 3} : dice_.pick(shape)});
      const std::string kind = dice_.pick({"sum", "max", "min", "logsumexp"});
      // Parts that vary at different rates are what the passes regroup.
      const std::string body = fill(dice_.pick({"$0", "$1 * $2 + $0", "$1 * $2 * $0"}),
                                    {any(words, scope + over, depth - 1), leaf(words, scope),
                                     leaf(words, dice_.one_in(2) ? scope : over)});
      return fill("($0 / $1)", {reduction(kind, over, body), over[0].extent.text});
    }
    default:
      return fill(dice_.pick({"($0 + $1)", "($0 + $1)", "($0 - 0.5 * $1)", "($0 * $1)", "($0 * $1)",
                              "($0 / (1 + ($1)^2))", "min($0, $1 + 0.0271)", "max($0, $1 - 0.0314)",
                              "(sigmoid($0)^tanh($1))", "blend($0, $1)"}),
                  {operand(), operand()});
  }
}

}  // namespace settle::test

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dsl/check/options.h"
#include "dsl/limits.h"

namespace settle::dsl {
namespace {

using syntax::Node;

constexpr Symbol kBroken{.kind = Symbol::Kind::Broken};

std::optional<Rational> fraction(Checker& checker, const Node& node, std::string_view what) {
  const std::optional<Number> number = checker.expressions.constant(node, what);
  if (number && !number->exact) {
    checker.faults.add(node.span, fmt::format("{} must be an exact fraction, such as 2 or 1/3", what),
                       "degrees are worked out from it, and they are exact");
  }
  return number ? number->exact : std::nullopt;
}

// Checks one declaration. Each call operator gives what its name stands for.
class Declarer {
 public:
  Declarer(Checker& checker, const syntax::Declaration& declaration)
      : checker_(checker), program_(checker.program), target_(declaration.target), span_(declaration.span) {}

  Symbol operator()(const syntax::Const& constant) {
    const std::vector<syntax::Define>& defines = checker_.tree.defines;
    const auto define = std::ranges::find(defines, target_.name.text, &syntax::Define::name);
    const std::optional<Number> number =
        checker_.expressions.constant(define == defines.end() ? constant.value : define->value, "a const");
    if (!number) return kBroken;
    program_.constants.push_back({target_.name.text, *number, target_.name.span});
    return {.kind = Symbol::Kind::Constant, .number = *number};
  }

  Symbol operator()(const syntax::Input& /*input*/) {
    const std::optional<Declaration> array = shaped(target_);
    return array ? add(ArrayKind::Input, program_.inputs, Input{*array}) : kBroken;
  }

  Symbol operator()(const syntax::Unit& /*unit*/) {
    const std::optional<Declaration> array = shaped(target_);
    return array ? add(ArrayKind::Unit, program_.units, Unit{*array}) : kBroken;
  }

  Symbol operator()(const syntax::Table& table) {
    const std::optional<Declaration> array = shaped(target_);
    const std::optional<int64_t> bound =
        checker_.expressions.whole(table.bound, "a table's bound", 1, kMaxExtent);
    return array && bound ? add(ArrayKind::Table, program_.tables, Table{*array, *bound}) : kBroken;
  }

  Symbol operator()(const syntax::Param& written) {
    const std::optional<Declaration> array = shaped(target_);
    if (!array) return kBroken;
    Param param{*array};
    if (written.distribution) draw(param, *written.distribution);
    std::map<std::string, Span> seen;
    for (const Node& constraint : written.constraints) {
      const auto [first, added] = seen.emplace(constraint.name.text, constraint.span);
      if (!added)
        checker_.faults.add_repeat(constraint.span, first->second, fmt::format("'{}'", first->first));
      constrain(param, constraint);
    }
    if (param.frozen && seen.contains("lr_scale")) {
      checker_.faults.add(seen.at("lr_scale"),
                          fmt::format("'{}' is frozen, so it has no learning rate to scale", param.name));
    }
    return add(ArrayKind::Param, program_.params, std::move(param));
  }

  Symbol operator()(const syntax::Pair& written) {
    const syntax::Word& second_name = written.second.name;
    const std::optional<Declaration> first = shaped(target_);
    if (!first) {
      checker_.names.define(second_name, kBroken);
      return kBroken;
    }
    const std::optional<Declaration> second = written.second.items.empty() ? first : shaped(written.second);
    if (second && second->shape != first->shape) {
      checker_.faults.add(second_name.span, fmt::format("a pair has one shape, but these are {} and {}",
                                                        with_shape(*first), with_shape(*second)));
    }
    const int id = static_cast<int>(program_.pairs.size());
    const int unit = static_cast<int>(program_.units.size());
    program_.pairs.push_back(weighted({.first = unit, .second = unit + 1, .span = span_}, written));
    const Symbol symbol = add(ArrayKind::Unit, program_.units, Unit{*first, id});
    checker_.names.define(second_name, add(ArrayKind::Unit, program_.units,
                                           Unit{{second_name.text, first->shape, second_name.span}, id}));
    return symbol;
  }

  Symbol operator()(const syntax::Function& function) {
    if (!checker_.expressions.check_function(function)) return kBroken;
    return {.kind = Symbol::Kind::Function, .function = &function};
  }

  Symbol operator()(const syntax::Let& let) {
    const std::optional<Indexed> body = checker_.expressions.indexed(target_.items, {&let.body});
    if (!body) return kBroken;
    const Declaration array{target_.name.text, body->shape, target_.name.span};
    if (!check_size(checker_, array)) return kBroken;
    return add(ArrayKind::Let, program_.lets, Let{array, body->indices, body->values[0]});
  }

 private:
  template <class Array>
  static Symbol add(ArrayKind kind, std::vector<Array>& arrays, Array array) {
    arrays.push_back(std::move(array));
    return {.kind = Symbol::Kind::Array, .array = {kind, static_cast<int>(arrays.size()) - 1}};
  }

  std::optional<Declaration> shaped(const syntax::Target& target) {
    Declaration array{target.name.text, {}, target.name.span};
    for (const Node& item : target.items) {
      const std::optional<int64_t> extent = checker_.expressions.whole(item, "an extent", 1, kMaxExtent);
      if (extent) array.shape.push_back(*extent);
    }
    if (array.shape.size() < target.items.size() || !check_size(checker_, array)) return {};
    return array;
  }

  void draw(Param& param, const Node& call) {
    param.distribution = check_distribution(checker_, call);
    if (!param.distribution) return;
    std::vector<std::optional<double>> known;
    for (const Node& argument : call.items) {
      const std::optional<Number> number = checker_.expressions.constant(argument, "a param's distribution");
      known.push_back(number ? std::optional(number->value) : std::nullopt);
      param.arguments.push_back(known.back().value_or(0));
    }
    check_arguments(checker_, *param.distribution, known, call.span);
  }

  void constrain(Param& param, const Node& constraint) {
    // A null member stands for a constraint that takes a number.
    const std::string& name = constraint.name.text;
    const std::optional<bool Param::*> flag = look_up<bool Param::*>(checker_, constraint.name, "constraint",
                                                                     {{"symmetric", &Param::symmetric},
                                                                      {"hollow", &Param::hollow},
                                                                      {"nonnegative", &Param::nonnegative},
                                                                      {"frozen", &Param::frozen},
                                                                      {"spectral", nullptr},
                                                                      {"lr_scale", nullptr}});
    if (!flag) return;
    if (*flag ? constraint.kind != Node::Kind::Name
              : constraint.kind != Node::Kind::Call || constraint.items.size() != 1) {
      return checker_.faults.add(
          constraint.span, fmt::format("'{}' takes {}", name, *flag ? "no arguments" : "one number, in ( )"));
    }
    if (*flag) param.** flag = true;
    if (name == "spectral") param.spectral = real_in(checker_, constraint.items[0], name, kPositive);
    if (name == "lr_scale")
      param.lr_scale = real_in(checker_, constraint.items[0], name, kNotNegative).value_or(1);

    const Shape& shape = param.shape;
    const bool needs_square = name == "symmetric" || name == "hollow";
    if ((needs_square || name == "spectral") &&
        (shape.size() < 2 || (needs_square && shape.back() != shape[shape.size() - 2]))) {
      checker_.faults.add(constraint.span,
                          fmt::format("'{}' needs a {}matrix in the last two axes, but this is {}", name,
                                      needs_square ? "square " : "", with_shape(param)));
    }
  }

  Pair weighted(Pair pair, const syntax::Pair& written) {
    if (!written.scale.empty()) {
      const std::optional<Rational> p = fraction(checker_, written.scale[0], "a scale");
      const std::optional<Rational> q = fraction(checker_, written.scale[1], "a scale");
      if (!p || !q) return pair;
      pair.p = *p;
      pair.q = *q;
      if (*p + *q == Rational(0)) {
        checker_.faults.add(join(written.scale[0].span, written.scale[1].span),
                            "the scales of a pair must not add up to 0",
                            "F is the potential's gradient divided by their sum");
      }
    }
    if (written.diagonal) {
      constexpr Domain kInvertible{"other than 1 and -1, which make T singular",
                                   [](double s) { return std::abs(s) != 1; }};
      pair.diagonal = real_in(checker_, *written.diagonal, "a diagonal", kInvertible).value_or(0);
    }
    return pair;
  }

  Checker& checker_;
  Program& program_;
  const syntax::Target& target_;
  Span span_;
};

void check_defines(Checker& checker) {
  std::vector<std::string> constants;
  for (const syntax::Declaration& declaration : checker.tree.declarations) {
    if (std::holds_alternative<syntax::Const>(declaration.detail))
      constants.push_back(declaration.target.name.text);
  }
  for (const syntax::Define& define : checker.tree.defines) {
    if (std::ranges::count(constants, define.name) == 0)
      checker.faults.add_unknown({}, "-D const", define.name, constants);
  }
}

}  // namespace

bool check_size(Checker& checker, const Declaration& array) {
  if (array.shape.size() > kMaxRank) {
    checker.faults.add(array.span, fmt::format("'{}' has {} axes, and the limit is {}", array.name,
                                               array.shape.size(), kMaxRank));
    return false;
  }
  double elements = 1;
  for (const int64_t extent : array.shape) elements *= static_cast<double>(extent);
  if (elements <= kMaxElements) return true;
  checker.faults.add(array.span, fmt::format("{} has {} elements, and the limit is {}", with_shape(array),
                                             elements, kMaxElements));
  return false;
}

void check_declarations(Checker& checker) {
  check_defines(checker);
  for (const syntax::Declaration& declaration : checker.tree.declarations) {
    checker.names.define(declaration.target.name,
                         std::visit(Declarer(checker, declaration), declaration.detail));
  }
  if (const syntax::Slack* slack = only_one(checker, checker.tree.slacks, "'slack'")) {
    checker.program.slack = fraction(checker, slack->value, "slack").value_or(Rational(1));
    checker.program.slack_span = slack->span;
  }
}

}  // namespace settle::dsl

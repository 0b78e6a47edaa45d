#include "dsl/check/options.h"

#include <fmt/format.h>

#include <algorithm>

namespace settle::dsl {

using syntax::Node;

std::optional<double> real_in(Checker& checker, const Node& node, std::string_view what, Domain domain) {
  const std::optional<Number> number = checker.expressions.constant(node, what);
  if (!number) return {};
  if (domain.contains(number->value)) return number->value;
  checker.faults.add(node.span,
                     fmt::format("{} must be {}, not {}", what, domain.description, number->value));
  return {};
}

Options::Options(Checker& checker, const std::vector<syntax::Option>& given, std::string_view owner,
                 const std::vector<std::string>& known)
    : checker_(checker) {
  for (const syntax::Option& option : given) {
    const syntax::Word& name = option.name;
    if (std::ranges::count(known, name.text) == 0) {
      checker.faults.add_unknown(name.span, fmt::format("{} option", owner), name.text, known);
    } else if (const auto [first, added] = options_.emplace(name.text, &option); !added) {
      checker.faults.add_repeat(name.span, first->second->name.span,
                                fmt::format("the option '{}'", name.text));
    }
  }
}

const syntax::Option* Options::find(const std::string& name) const {
  const auto found = options_.find(name);
  return found == options_.end() ? nullptr : found->second;
}

std::optional<double> Options::real(const std::string& name, Domain domain) const {
  const syntax::Option* option = find(name);
  return option ? real_in(checker_, option->value, name, domain) : std::nullopt;
}

std::optional<int64_t> Options::whole(const std::string& name, int64_t low, int64_t high) const {
  const syntax::Option* option = find(name);
  return option ? checker_.expressions.whole(option->value, name, low, high) : std::nullopt;
}

std::span<const Node> Options::list(const std::string& name) const {
  const syntax::Option* option = find(name);
  if (!option) return {};
  if (option->value.kind == Node::Kind::List) return option->value.items;
  checker_.faults.add(option->value.span, fmt::format("{} must be a list", name),
                      fmt::format("write {} = [..., ...]", name));
  return {};
}

std::optional<Distribution> check_distribution(Checker& checker, const Node& call) {
  constexpr const char* kForms =
      "write normal(mean, deviation), uniform(low, high) or bernoulli(probability)";
  if (call.kind != Node::Kind::Call) {
    checker.faults.add(call.span, "expected a distribution", kForms);
    return {};
  }
  const std::optional<Distribution> distribution =
      look_up<Distribution>(checker, call.name, "distribution",
                            {{"normal", Distribution::Normal},
                             {"uniform", Distribution::Uniform},
                             {"bernoulli", Distribution::Bernoulli}});
  if (!distribution || call.items.size() == (distribution == Distribution::Bernoulli ? 1 : 2))
    return distribution;
  checker.faults.add(call.span, fmt::format("'{}' has the wrong number of arguments", call.name.text),
                     kForms);
  return {};
}

void check_arguments(Checker& checker, Distribution distribution,
                     const std::vector<std::optional<double>>& known, Span span) {
  const std::optional<double> first = known.front();
  const std::optional<double> last = known.back();
  if (!last) return;
  if (distribution == Distribution::Normal && *last < 0) {
    checker.faults.add(span, fmt::format("a deviation must be 0 or more, not {}", *last));
  } else if (distribution == Distribution::Uniform && first && *first > *last) {
    checker.faults.add(span, fmt::format("the low end, {}, is above the high end, {}", *first, *last));
  } else if (distribution == Distribution::Bernoulli && (*last < 0 || *last > 1)) {
    checker.faults.add(span, fmt::format("a probability must be in 0..1, not {}", *last));
  }
}

}  // namespace settle::dsl

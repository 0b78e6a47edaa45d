// The constant settings of statements: options, words from a fixed set, and distributions.
#pragma once

#include <map>
#include <utility>

#include "dsl/check/statements.h"

namespace settle::dsl {

// The values that a real setting may take.
struct Domain {
  std::string_view description;
  bool (*contains)(double);
};

constexpr Domain kPositive{"above 0", [](double x) { return x > 0; }};
constexpr Domain kNotNegative{"0 or more", [](double x) { return x >= 0; }};
constexpr Domain kFraction{"at least 0 and under 1", [](double x) { return x >= 0 && x < 1; }};

std::optional<double> real_in(Checker& checker, const syntax::Node& node, std::string_view what,
                              Domain domain);

template <class T>
using Vocabulary = std::vector<std::pair<std::string, T>>;

// What a word means. Nothing, with a fault, if it is not in the vocabulary.
template <class T>
std::optional<T> look_up(Checker& checker, const syntax::Word& word, std::string_view what,
                         const Vocabulary<T>& vocabulary) {
  std::vector<std::string> choices;
  for (const auto& [text, meaning] : vocabulary) {
    if (text == word.text) return meaning;
    choices.push_back(text);
  }
  checker.faults.add_unknown(word.span, what, word.text, choices);
  return {};
}

// A list of `name = value`. Each getter gives nothing if the option is absent or has a fault.
class Options {
 public:
  // An option that is repeated, or is not in `known`, is a fault. `owner` names the statement in messages.
  Options(Checker& checker, const std::vector<syntax::Option>& given, std::string_view owner,
          const std::vector<std::string>& known);

  const syntax::Option* find(const std::string& name) const;
  std::optional<double> real(const std::string& name, Domain domain) const;
  std::optional<int64_t> whole(const std::string& name, int64_t low, int64_t high) const;
  std::span<const syntax::Node> list(const std::string& name) const;

  template <class T>
  std::optional<T> word(const std::string& name, const Vocabulary<T>& vocabulary) const {
    const syntax::Option* option = find(name);
    if (!option) return {};
    return look_up(checker_, {excerpt(checker_.program.sources, option->value.span), option->value.span},
                   name, vocabulary);
  }

 private:
  Checker& checker_;
  std::map<std::string, const syntax::Option*> options_;
};

// Which distribution a call names, if it has the right number of arguments.
std::optional<Distribution> check_distribution(Checker& checker, const syntax::Node& call);

// Refuses the arguments that are both known and out of place, such as a negative deviation.
void check_arguments(Checker& checker, Distribution distribution,
                     const std::vector<std::optional<double>>& known, Span span);

}  // namespace settle::dsl

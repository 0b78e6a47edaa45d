#include "compiler/derive/notation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/derive/degree.h"

namespace settle::derive {
namespace {

using ir::Op;

constexpr std::string_view kGreek[] = {
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta",     "theta", "iota", "kappa", "lambda", "mu",
    "nu",    "xi",   "pi",    "rho",   "sigma",   "tau",  "upsilon", "phi",   "chi",  "psi",   "omega"};

// Those letters themselves, of two bytes each; and the capitals, where they differ from Latin ones.
constexpr std::string_view kSmallGreek = "αβγδεζηθικλμνξπρστυφχψω";
constexpr std::string_view kCapitalGreek = "    ΓΔ      Θ    Λ    ΞΠ  Σ  ΥΦ  ΨΩ";

// Neither LaTeX's text fonts nor KaTeX's have Greek letters.
std::optional<std::string> greek_command(std::string_view letter) {
  for (size_t k = 0; k < std::size(kGreek); ++k) {
    std::string command(kGreek[k]);
    if (letter == kSmallGreek.substr(2 * k, 2)) return command;
    command[0] = static_cast<char>(std::toupper(command[0]));
    if (letter == kCapitalGreek.substr(2 * k, 2)) return command;
  }
  return std::nullopt;
}

struct Infix {
  Op op;
  std::string_view text;
  std::string_view latex;
  Binding binding;
};

constexpr Infix kInfixes[] = {
    {Op::Less, "<", "<", Binding::Comparison},   {Op::LessEqual, "<=", "\\le", Binding::Comparison},
    {Op::Equal, "==", "=", Binding::Comparison}, {Op::NotEqual, "!=", "\\ne", Binding::Comparison},
    {Op::And, "and", "\\land", Binding::And},    {Op::Or, "or", "\\lor", Binding::Or},
};

struct Function {
  Op op;
  std::string_view name;
};

constexpr Function kFunctions[] = {
    {Op::Min, "min"},     {Op::Max, "max"},         {Op::Abs, "abs"},           {Op::Relu, "relu"},
    {Op::Sign, "sign"},   {Op::Exp, "exp"},         {Op::Log, "log"},           {Op::Tanh, "tanh"},
    {Op::Where, "where"}, {Op::Sigmoid, "sigmoid"}, {Op::Softplus, "softplus"},
};

std::string joined(std::span<const Formula> list, std::string_view separator = ", ") {
  std::string text;
  for (const Formula& item : list) text += (text.empty() ? "" : std::string(separator)) + item.text;
  return text;
}

// Enough digits to hide the rounding of folded constants, and no fewer.
std::string decimal(double value) { return fmt::format("{:.14g}", value); }

// The fraction that a number is better written as: a half, a quarter, or one with no short decimal.
std::optional<ir::Rational> as_fraction(double value) {
  constexpr int kMaxDenominator = 1000;
  constexpr size_t kShortDecimal = 8;
  if (value == 0.5 || value == 0.25) return ir::Rational(1, std::lround(1 / value));
  if (decimal(value).size() <= kShortDecimal || !(std::abs(value) < kMaxDenominator)) return {};
  for (int denominator = 2; denominator <= kMaxDenominator; ++denominator) {
    const ir::Rational near(std::lround(value * denominator), denominator);
    if (decimal(dsl::to_double(near)) == decimal(value)) return near;
  }
  return {};
}

}  // namespace

std::string Notation::prose(std::string_view text) const {
  if (!latex_) return std::string(text);
  std::string escaped;
  for (char c : text) {
    switch (c) {
      case '\\': escaped += "\\textbackslash{}"; break;
      case '^': escaped += "\\textasciicircum{}"; break;
      case '~': escaped += "\\textasciitilde{}"; break;
      case '<': escaped += "\\textless{}"; break;
      case '>': escaped += "\\textgreater{}"; break;
      default:
        if (std::string_view("#$%&_{}").find(c) != std::string_view::npos) escaped += '\\';
        escaped += c;
    }
  }
  return escaped;
}

Formula Notation::name(std::string_view name) const {
  if (const size_t slash = name.find('/'); slash != std::string_view::npos) {
    return labelled(name.substr(0, slash), name.substr(slash + 1));
  }
  if (!latex_) return {std::string(name)};
  if (name.ends_with('\'')) return {"{" + this->name(name.substr(0, name.size() - 1)).text + "'}"};
  if (std::ranges::count(kGreek, name) > 0) return {fmt::format("{{\\{}}}", name)};
  for (size_t at = 0; at < name.size(); ++at) {
    const std::optional<std::string> command = greek_command(name.substr(at, 2));
    if (!command) continue;
    const auto part = [&](std::string_view text) {
      return text.empty() ? "" : " " + this->name(text).text + " ";
    };
    return {fmt::format("{{{}\\{}{}}}", part(name.substr(0, at)), *command, part(name.substr(at + 2)))};
  }
  const bool is_letter = name.size() == 1 && std::isalpha(static_cast<unsigned char>(name[0])) != 0;
  return {is_letter ? std::string(name) : "\\text{" + prose(name) + "}"};
}

// The outer braces let a power follow.
Formula Notation::labelled(std::string_view symbol, std::string_view label) const {
  return {latex_ ? fmt::format("{{{}^{{{}}}}}", symbol, name(label).text)
                 : fmt::format("{}_{}", symbol, label)};
}

Formula Notation::number(double value) const {
  if (value < 0) return sum({{true, number(-value)}});
  if (const auto exact = as_fraction(value); exact && !dsl::is_whole(*exact)) return fraction(*exact);
  const std::string text = decimal(value);
  const size_t exponent = text.find('e');
  if (!latex_ || exponent == std::string::npos) return {text};
  return {fmt::format("{} \\cdot 10^{{{}}}", text.substr(0, exponent), std::stoi(text.substr(exponent + 1))),
          Binding::Product};
}

Formula Notation::fraction(ir::Rational value) const {
  return {to_text(value), value < ir::Rational(0) ? Binding::Sum
                          : dsl::is_whole(value)  ? Binding::Atom
                                                  : Binding::Product};
}

Formula Notation::element(const Formula& array, std::span<const Formula> subscripts) const {
  if (subscripts.empty()) return array;
  return {array.text + pick("[", "_{") + joined(subscripts) + pick("]", "}")};
}

std::string Notation::within(const Formula& formula, Binding least) const {
  return formula.binding >= least ? formula.text
                                  : pick("(", "\\left(") + formula.text + pick(")", "\\right)");
}

Formula Notation::sum(std::vector<SignedFormula> terms) const {
  if (terms.empty()) return {"0"};
  if (terms.size() == 1 && !terms[0].negative) return terms[0].size;
  const auto positive = std::ranges::find(terms, false, &SignedFormula::negative);
  if (positive != terms.end()) std::rotate(terms.begin(), positive, positive + 1);
  std::string text;
  for (const auto& [negative, size] : terms) {
    text += text.empty() ? (negative ? "-" : "") : (negative ? " - " : " + ");
    text += within(size, Binding::Reduction);
  }
  return {text, Binding::Sum};
}

std::string Notation::factors(std::span<const Formula> list) const {
  std::string text;
  for (const Formula& factor : list) {
    if (!text.empty())
      text +=
          pick(" * ", std::isdigit(static_cast<unsigned char>(factor.text[0])) != 0 ? " \\cdot " : "\\, ");
    text += within(factor, &factor == &list.back() ? Binding::Reduction : Binding::Product);
  }
  return text;
}

Formula Notation::product(double coefficient, std::vector<Formula> above, std::vector<Formula> below) const {
  if (const auto exact = as_fraction(coefficient)) {
    coefficient = static_cast<double>(exact->numerator());
    if (!dsl::is_whole(*exact)) below.insert(below.begin(), fraction(ir::Rational(exact->denominator())));
  }
  // The last factor alone can be a LaTeX sum without brackets.
  const auto open = std::ranges::find(above, Binding::Reduction, &Formula::binding);
  if (open != above.end()) std::rotate(open, open + 1, above.end());
  if (coefficient != 1 || above.empty()) above.insert(above.begin(), number(coefficient));
  auto together = [&](const std::vector<Formula>& list) {
    const bool ends_open = list.back().binding == Binding::Reduction;
    return list.size() == 1 ? list[0]
                            : Formula{factors(list), ends_open ? Binding::Reduction : Binding::Product};
  };
  if (below.empty()) return together(above);
  if (latex_)
    return {fmt::format("\\frac{{{}}}{{{}}}", together(above).text, together(below).text), Binding::Power};
  return {factors(above) + " / " + within(together(below), Binding::Power), Binding::Product};
}

Formula Notation::power(const Formula& base, const Formula& exponent) const {
  return {within(base, Binding::Atom) + "^" +
              (latex_ ? "{" + exponent.text + "}" : within(exponent, Binding::Atom)),
          Binding::Power};
}

Formula Notation::call(std::string_view function, std::span<const Formula> arguments) const {
  if (!latex_) return {fmt::format("{}({})", function, joined(arguments))};
  return {fmt::format("\\operatorname{{{}}}\\left({}\\right)", function, joined(arguments))};
}

Formula Notation::operation(Op op, std::span<const Formula> operands) const {
  if (op == Op::Pow) return power(operands[0], operands[1]);
  if (op == Op::Not) return {pick("not ", "\\lnot ") + within(operands[0], Binding::Sum), Binding::Not};
  if (const Infix* infix = std::ranges::find(kInfixes, op, &Infix::op); infix != std::end(kInfixes)) {
    const Binding least = infix->binding == Binding::Comparison ? Binding::Sum : infix->binding;
    return {fmt::format("{} {} {}", within(operands[0], least), pick(infix->text, infix->latex),
                        within(operands[1], least)),
            infix->binding};
  }
  if (latex_ && op == Op::Abs) return {"\\left|" + operands[0].text + "\\right|"};
  if (latex_ && op == Op::Where) {
    return {fmt::format(R"(\begin{{cases}} {} & \text{{if }} {} \\ {} & \text{{otherwise}} \end{{cases}})",
                        operands[1].text, operands[0].text, operands[2].text),
            Binding::Reduction};
  }
  return call(std::ranges::find(kFunctions, op, &Function::op)->name, operands);
}

Formula Notation::reversed_ordering(Op op, std::span<const Formula> operands) const {
  const std::string sign = op == Op::Less ? ">" : pick(">=", "\\ge");
  return {fmt::format("{} {} {}", within(operands[1], Binding::Sum), sign, within(operands[0], Binding::Sum)),
          Binding::Comparison};
}

Formula Notation::reduction(ir::Reducer reducer, std::span<const Formula> indices,
                            std::span<const Formula> conditions, const Formula& body) const {
  const std::string_view word = reducer == ir::Reducer::Sum ? "sum" : "max";
  std::string range = joined(indices);
  if (!conditions.empty()) range += pick(" if ", " \\,:\\, ") + joined(conditions, pick(" and ", ",\\ "));
  if (!latex_) return {fmt::format("{}({}: {})", word, range, body.text)};
  return {fmt::format("\\{}_{{{}}} {}", word, range, within(body, Binding::Reduction)), Binding::Reduction};
}

Formula Notation::derivative(const Formula& of, const Formula& by) const {
  if (!latex_) return {fmt::format("d({})/d{}", of.text, by.text), Binding::Product};
  return {fmt::format(R"(\frac{{\partial {}}}{{\partial {}}})", of.text, by.text), Binding::Power};
}

}  // namespace settle::derive

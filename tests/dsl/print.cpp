#include "tests/dsl/print.h"

#include <fmt/format.h>

#include <array>

namespace settle::dsl {
namespace {

constexpr std::array kDistributions = {"normal", "uniform", "bernoulli"};
constexpr std::array kMethods = {"default", "damped", "sweep", "anderson", "newton"};
constexpr std::array kVisits = {"", "each ", "shuffled "};
constexpr std::array kOptimizers = {"sgd", "adam", "adamw", "normalized"};
constexpr std::array kSchedules = {"constant", "linear", "cosine"};

template <class Names, class Enum>
std::string_view name_of(const Names& names, Enum value) {
  return names.at(static_cast<size_t>(value));
}

template <class T>
std::string option(std::string_view name, const std::optional<T>& value) {
  return value ? fmt::format(" {}={}", name, *value) : "";
}

std::string flag(std::string_view name, bool set) { return set ? fmt::format(" {}", name) : ""; }

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string run() {
    declarations();
    for (const Phase& phase : program_.phases) print(phase);
    if (program_.learn) print(*program_.learn);
    if (program_.train.span.file >= 0) print(program_.train);
    for (const Report& report : program_.reports) print(report);
    for (const Diagnostic& warning : program_.warnings) text_ += render(program_.sources, warning);
    return text_;
  }

 private:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }

  template <class Item>
  std::string list(const std::vector<Item>& items) const {
    std::string text;
    for (const Item& item : items) text += (text.empty() ? "" : ", ") + show(item);
    return text;
  }

  static std::string show(Rational r) {
    return is_whole(r) ? std::to_string(r.numerator()) : fmt::format("{}/{}", r.numerator(), r.denominator());
  }
  static std::string show(const Number& n) {
    return n.exact ? show(*n.exact) : fmt::format("~{:.6}", n.value);
  }
  static std::string show(const Declaration& array) {
    return fmt::format("{}[{}]", array.name, fmt::join(array.shape, ", "));
  }
  std::string show(int index) const {
    return fmt::format("{}<{}", program_.indices[index].name, program_.indices[index].extent);
  }
  std::string show(const OrderEntry& entry) const {
    return fmt::format("{}{}", name_of(kVisits, entry.visit), program_.units[entry.unit].name);
  }

  std::string element(ArrayRef array, const std::vector<Subscript>& subscripts) const {
    return fmt::format("{}[{}]", program_.declaration(array).name, list(subscripts));
  }

  std::string show(const Subscript& subscript) const {
    std::vector<std::string> parts;
    for (const SubscriptTerm& term : subscript.terms) {
      std::string variable = "step";
      if (term.kind == SubscriptTerm::Kind::Index) variable = program_.indices[term.id].name;
      if (term.kind == SubscriptTerm::Kind::Lookup)
        variable = element({ArrayKind::Table, term.id}, term.subscripts);
      parts.push_back(term.coefficient == 1 ? variable : fmt::format("{}*{}", term.coefficient, variable));
    }
    if (subscript.constant != 0 || parts.empty()) parts.push_back(std::to_string(subscript.constant));
    return fmt::format("{}", fmt::join(parts, " + "));
  }

  std::string show(const ExprPtr& expr) const {
    const std::string_view op = spelling(expr->op);
    switch (expr->op) {
      case Op::Number: return show(expr->number);
      case Op::Index: return program_.indices[expr->indices[0]].name;
      case Op::Step: return "step";
      case Op::Read: return element(expr->array, expr->subscripts);
      case Op::Grad: return fmt::format("grad({})", element(expr->array, expr->subscripts));
      default: break;
    }
    if (!expr->indices.empty())
      return fmt::format("{}({}: {})", op, list(expr->indices), list(expr->operands));
    if (expr->operands.size() != 2) return fmt::format("{}({})", op, list(expr->operands));
    return fmt::format("({} {} {})", show(expr->operands[0]), op, show(expr->operands[1]));
  }

  void declarations() {
    for (const Constant& constant : program_.constants)
      line("const {} = {}", constant.name, show(constant.number));
    for (const Input& input : program_.inputs) line("input {}", show(input));
    for (const Table& table : program_.tables) line("index {} < {}", show(table), table.bound);
    for (const Param& param : program_.params) {
      const std::string drawn = param.distribution
                                    ? fmt::format(" ~ {}({})", name_of(kDistributions, *param.distribution),
                                                  fmt::join(param.arguments, ", "))
                                    : "";
      line("param {}{}{}{}{}{}{} lr_scale={}", show(param), drawn, flag("symmetric", param.symmetric),
           flag("hollow", param.hollow), flag("nonnegative", param.nonnegative), flag("frozen", param.frozen),
           option("spectral", param.spectral), param.lr_scale);
    }
    for (const Unit& unit : program_.units)
      line("unit {}{}", show(unit), unit.pair < 0 ? "" : fmt::format(" of pair {}", unit.pair));
    for (const Pair& pair : program_.pairs) {
      line("pair {} {} scale {}, {} diagonal {}", program_.units[pair.first].name,
           program_.units[pair.second].name, show(pair.p), show(pair.q), pair.diagonal);
    }
    if (program_.slack != Rational(1)) line("slack {}", show(program_.slack));
    for (const Let& let : program_.lets) line("let {}[{}] = {}", let.name, list(let.indices), show(let.body));
  }

  void print(std::string_view keyword, const std::vector<Term>& terms) {
    for (const Term& term : terms) line("  {}{} {}", keyword, flag("held", term.held), show(term.value));
  }

  void print(std::string_view keyword, const std::vector<Assignment>& assignments) {
    for (const Assignment& a : assignments) {
      line("  {} {}[{}] {}", keyword, program_.units[a.unit].name, list(a.indices),
           a.value ? "= " + show(a.value)
                   : fmt::format("~ {}({})", name_of(kDistributions, *a.distribution), list(a.arguments)));
    }
  }

  void print(const Phase& phase) {
    line("phase {}{}{}", phase.name, phase.from ? " from " + program_.phases[*phase.from].name : "",
         flag("from last", phase.from_last));
    print("potential", phase.potentials);
    print("error", phase.errors);
    print("energy", phase.energies);
    print("rule", phase.rules);
    print("clamp", phase.clamps);
    print("start", phase.starts);
    for (const UnitRate& rate : phase.rates)
      line("  rate {} = {}", program_.units[rate.unit].name, rate.rate);
    const Solver& s = phase.solver;
    if (s.method == Method::Default) return;
    line("  solve {} rate={}{}{}{}{} order=[{}]", name_of(kMethods, s.method), s.rate,
         option("steps", s.steps), option("tol", s.tol), option("max_steps", s.max_steps),
         option("memory", s.memory), list(s.order));
  }

  void print(const Learn& learn) {
    const Optimizer& o = learn.optimizer;
    line("learn {} [{}] {} lr={} decay={} {} momentum={} beta1={} beta2={} eps={}",
         learn.maximize ? "maximize" : "minimize", fmt::join(learn.weights, ", "),
         name_of(kOptimizers, o.kind), o.lr, o.decay, name_of(kSchedules, o.schedule), o.momentum, o.beta1,
         o.beta2, o.eps);
  }

  void print(const Train& t) {
    line("train{}{} shuffle={} data={} classes=[{}] validation={} shift={}", option("epochs", t.epochs),
         option("batch", t.batch), t.shuffle, t.data, fmt::join(t.classes, ", "), t.validation, t.shift);
  }

  void print(const Report& report) {
    const std::string value = report.kind == Report::Kind::Value
                                  ? show(report.value)
                                  : fmt::format("accuracy({}, {})", show(program_.declaration(report.scores)),
                                                show(program_.declaration(report.label)));
    line("report {}[{}] = {} in {}{}", report.name, list(report.indices), value,
         program_.phases[report.phase].name, flag("each step", report.each_step));
  }

  const Program& program_;
  std::string text_;
};

}  // namespace

std::string print(const Program& program) { return Printer(program).run(); }

}  // namespace settle::dsl

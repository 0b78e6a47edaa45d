#include "compiler/derive/describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/derive/algebra.h"
#include "compiler/derive/equation.h"
#include "compiler/derive/error_potential.h"
#include "compiler/derive/partials.h"
#include "compiler/derive/writer.h"

namespace settle::derive {
namespace {

std::string describe_exactness(const Phase& phase) {
  if (phase.exactness == Exactness::None) return "There is no objective, and so no gradient.";
  if (phase.exactness == Exactness::LearningSignal) {
    return "A learning signal, not an exact gradient: it holds still the units that rules drive.";
  }
  if (std::ranges::any_of(phase.errors, &ErrorNote::rough))
    return "Exact at a fixed point, unless its quadrature meets a kink or a pole. Such a sample fails.";
  return phase.held.empty() ? "Exact at a fixed point."
                            : "Exact at a fixed point, with the inputs that held errors induce frozen there.";
}

using ir::Expr;
using ir::Rational;

// Takes out the shift that keeps a logsumexp from overflowing, as it changes no value.
class WithoutShifts : public ir::Rewriter {
  Expr rewrite(Expr e) override { return is_exponent_shift(e) ? zero_like(e) : Rewriter::rewrite(e); }
};

// Puts in place the maps that get no name, so that they merge with the sums and products around them.
class WithoutUnnamedMaps : public ir::Rewriter {
 public:
  explicit WithoutUnnamedMaps(const SharedNames& names) : names_(names) {}

 private:
  Expr rewrite(Expr e) override {
    const bool is_unnamed =
        e->op == ir::Op::Read && e->array->kind == ir::ArrayKind::Map && names_.name(e->array).empty();
    return is_unnamed ? read_with_body(e, (*this)(e->array->body)) : Rewriter::rewrite(e);
  }

  const SharedNames& names_;
};

std::string describe_form(ErrorForm form, const ErrorNote& note) {
  switch (form) {
    case ErrorForm::DegreeOne: return "degree 1, which brings in a logarithm";
    case ErrorForm::Logarithmic: return "a logarithm";
    case ErrorForm::Quadrature:
      return fmt::format("no degree, so by {}-point Gauss-Legendre quadrature on 0..1", kQuadraturePoints);
    case ErrorForm::Held: return "held";
    case ErrorForm::Homogeneous: break;
  }
  std::vector<std::string> degrees;
  degrees.reserve(note.degrees.size());
  for (Rational degree : note.degrees) degrees.push_back(to_text(degree));
  return fmt::format("degree{} {}", degrees.size() > 1 ? "s" : "", fmt::join(degrees, " and "));
}

// Where T is positive definite, the steps of damped iteration go up V.
bool climbs(const Phase& phase) {
  return phase.slack > Rational(-1) && std::ranges::all_of(phase.pairings, [](const Pairing& row) {
           const bool is_fixed = row.partner < 0 && row.own_weight == 0;
           return is_fixed || row.own_weight > std::abs(row.partner_weight);
         });
}

class PhaseExplainer {
 public:
  PhaseExplainer(const Model& model, const Phase& phase, const Notation& notation, const IndexNames& indices)
      : model_(model), phase_(phase), notation_(notation), indices_(indices), held_(held_values(phase)) {}

  std::vector<Section> sections() && {
    if (!phase_.pairings.empty()) {
      add_pairing();
      add_degrees();
    }
    add_dynamics();
    add_gradient();
    if (const ir::Array lyapunov = lyapunov_function(model_, phase_)) add_lyapunov(lyapunov);
    write_lines();
    return std::move(sections_);
  }

 private:
  // An equation that waits until all are known, as they share names.
  struct Line {
    size_t section;
    Formula symbol;
    ir::Array variable;  // whose subscripts the symbol takes
    std::vector<Expr> values;
    std::string label = {};              // if any, other lines may call the value by this name
    Formula differentiated = {};         // if any, the left side is its derivative by the symbol
    std::string_view distribution = {};  // if any, the values are its arguments
  };

  const std::string& name_of(int unit) const { return model_.units[unit].variable->name; }

  Line& add_line(Formula symbol, ir::Array variable, std::span<const ir::Array> values) {
    Line line{sections_.size() - 1, std::move(symbol), variable, {}};
    for (ir::Array value : values) line.values.push_back(ir::read(without_shifts_(held_(value))));
    return lines_.emplace_back(std::move(line));
  }

  void add_pairing() {
    Section section{"Pairing"};
    for (int unit = 0; unit < std::ssize(phase_.pairings); ++unit) {
      if (!phase_.rules[unit].next) continue;
      const Pairing& row = phase_.pairings[unit];
      std::vector<SignedFormula> terms;
      for (auto [weight, source] :
           {std::pair(row.partner_weight, row.partner), std::pair(row.own_weight, unit)}) {
        if (weight != 0)
          terms.push_back(
              {weight < 0, notation_.product(std::abs(weight), {notation_.name(name_of(source))})});
      }
      // λ = D / (D + τ), and D is the ratio of the array's column of T to its row.
      const double column = row.partner < 0 ? 1 : phase_.pairings[row.partner].partner_weight;
      const double across = row.partner < 0 ? 1 : row.partner_weight;
      const std::string d =
          across == 0 ? notation_.pick("infinity", "\\infty") : notation_.number(column / across).text;
      const std::string gap = notation_.pick(",  ", ",\\quad ");
      section.equations.push_back(
          {notation_.labelled("(T x)", name_of(unit)).text,
           fmt::format("{}{}{} = {}{}{} = {}", notation_.sum(terms).text, gap,
                       notation_.labelled("D", name_of(unit)).text, d, gap,
                       notation_.labelled(notation_.pick("degree", "\\lambda"), name_of(unit)).text,
                       notation_.fraction(row.degree).text)});
    }
    if (phase_.slack != Rational(1))
      section.notes.push_back(fmt::format("The slack is {}.", to_text(phase_.slack)));
    sections_.push_back(std::move(section));
  }

  void add_degrees() {
    Section section{"Degrees"};
    const dsl::Sources& sources = model_.program->sources;
    for (const dsl::Term& term : phase_.source->potentials) {
      section.notes.push_back(fmt::format("{}: degree 1", dsl::excerpt(sources, term.span)));
    }
    for (const ErrorNote& note : phase_.errors) {
      std::vector<std::string> forms;
      forms.reserve(note.forms.size());
      for (ErrorForm form : note.forms) forms.push_back(describe_form(form, note));
      section.notes.push_back(
          fmt::format("{}: {}", dsl::excerpt(sources, note.span),
                      forms.empty() ? "zero" : fmt::format("{}", fmt::join(forms, "; "))));
    }
    sections_.push_back(std::move(section));
  }

  std::string_view distribution(int unit) const {
    constexpr std::string_view kNames[] = {"normal", "uniform", "bernoulli"};
    const auto rule = std::ranges::find(phase_.source->rules, unit, &dsl::Assignment::unit);
    return kNames[static_cast<int>(*rule->distribution)];
  }

  void add_dynamics() {
    Section& section = sections_.emplace_back(Section{"Fixed point x = F(x)"});
    for (int unit = 0; unit < std::ssize(model_.units); ++unit) {
      const UnitRule& rule = phase_.rules[unit];
      const auto& [variable, partner, added] = model_.units[unit];
      const Formula symbol = notation_.labelled("F", variable->name);
      if (rule.clamp) {
        section.notes.push_back(fmt::format("{} is clamped.", variable->name));
        add_line(notation_.name(variable->name), variable, std::array{rule.clamp});
      } else if (rule.sampled) {
        add_line(symbol, variable, rule.draw_arguments).distribution = distribution(unit);
      } else if (rule.next) {
        if (added)
          section.notes.push_back(
              fmt::format("{} is added to carry the feedback for {}.", variable->name, name_of(partner)));
        add_line(symbol, variable, std::array{rule.next}).label = "F/" + variable->name;
      } else if (!added) {
        section.notes.push_back(fmt::format("{} keeps its starting value.", variable->name));
      }
    }
  }

  void add_gradient() {
    Section& section = sections_.emplace_back(Section{"Gradient", {describe_exactness(phase_)}});
    if (phase_.exactness == Exactness::None) return;
    for (size_t k = 0; k < model_.parameters.size(); ++k) {
      const ir::Array parameter = model_.parameters[k];
      const dsl::Param& declared = model_.program->params[k];
      if (!phase_.parameter_gradients[k]) {
        section.notes.push_back(fmt::format("{} gets no gradient.", parameter->name));
        continue;
      }
      if (declared.symmetric || declared.hollow) {
        const char* kind = !declared.hollow     ? "symmetric"
                           : declared.symmetric ? "symmetric and hollow"
                                                : "hollow";
        section.notes.push_back(fmt::format("That of {} is then projected to be {}.", parameter->name, kind));
      }
      add_line(notation_.name(parameter->name), parameter, std::array{phase_.parameter_gradients[k]})
          .differentiated = notation_.name(phase_.pairings.empty() ? "energy" : "error");
    }
  }

  void add_lyapunov(ir::Array lyapunov) {
    Section& section = sections_.emplace_back(Section{"Lyapunov function"});
    section.notes.emplace_back("T is symmetric, so the fixed points are the stationary points of V.");
    section.notes.emplace_back(climbs(phase_)
                                   ? "T is positive definite, so small steps towards F never lower V."
                                   : "T is not positive definite, so V need not be monotone.");
    if (!phase_.held.empty())
      section.notes.emplace_back("The slopes of held errors count as constants in V.");
    add_line({"V"}, {}, std::array{lyapunov});
  }

  SharedNames share_names() const {
    std::vector<Expr> formulas;
    std::unordered_map<Expr, std::string> labels;
    for (const Line& line : lines_) {
      formulas.insert(formulas.end(), line.values.begin(), line.values.end());
      const bool names_every_axis =
          line.variable && line.values[0]->axes == ir::first_axes(line.variable->shape.size());
      if (!line.label.empty() && names_every_axis) labels.try_emplace(line.values[0], line.label);
    }
    return {formulas, indices_, std::move(labels)};
  }

  void write_lines() {
    const SharedNames first_choice = share_names();
    WithoutUnnamedMaps merged(first_choice);
    for (Line& line : lines_) {
      for (Expr& value : line.values) value = merged(value);
    }
    const SharedNames shared = share_names();
    const Writer writer(notation_, indices_, shared);
    for (const Line& line : lines_) sections_[line.section].equations.push_back(write(line, writer));

    Section definitions{"Where"};
    for (const SharedNames::Definition& definition : shared.definitions()) {
      const auto [subscripts, right] = writer.write(definition);
      definitions.equations.push_back(
          {notation_.element(notation_.name(definition.name), subscripts).text, right.text});
    }
    if (!definitions.equations.empty()) sections_.push_back(std::move(definitions));
  }

  Equation write(const Line& line, const Writer& writer) const {
    Formula left;
    std::vector<Formula> values;
    for (Expr value : line.values) {
      auto [subscripts, right] = writer.write(line.variable, value, line.label);
      left = notation_.element(line.symbol, subscripts);
      values.push_back(std::move(right));
    }
    if (!line.differentiated.text.empty()) left = notation_.derivative(line.differentiated, left);
    if (line.distribution.empty()) return {left.text, values[0].text};
    return {left.text, notation_.call(line.distribution, values).text, notation_.pick("~", "\\sim")};
  }

  const Model& model_;
  const Phase& phase_;
  const Notation& notation_;
  const IndexNames& indices_;
  ir::Substitution held_;
  WithoutShifts without_shifts_;
  std::vector<Section> sections_;
  std::vector<Line> lines_;
};

std::string as_text(const Section& section) {
  std::string text = fmt::format("\n  {}\n", section.title);
  for (const std::string& note : section.notes) text += fmt::format("    {}\n", note);
  for (const auto& [left, right, relation] : section.equations)
    text += fmt::format("    {} {} {}\n", left, relation, right);
  return text;
}

std::string as_latex(const Section& section, const Notation& notation) {
  std::string text = fmt::format("\n\\subsection*{{{}}}\n", notation.prose(section.title));
  for (const std::string& note : section.notes) text += fmt::format("{}\\par\n", notation.prose(note));
  if (section.equations.empty()) return text;
  std::vector<std::string> rows;
  rows.reserve(section.equations.size());
  for (const auto& [left, right, relation] : section.equations)
    rows.push_back(fmt::format("  {} &{} {}", left, relation, right));
  return text + fmt::format("\\begin{{align*}}\n{}\n\\end{{align*}}\n", fmt::join(rows, " \\\\\n"));
}

}  // namespace

std::vector<PhaseDescription> explain(const Model& model, Format format) {
  const Notation notation(format);
  const IndexNames indices(*model.program);
  std::vector<PhaseDescription> phases;
  phases.reserve(model.phases.size());
  for (const Phase& phase : model.phases) {
    std::vector<Section> sections = PhaseExplainer(model, phase, notation, indices).sections();
    const auto same = std::ranges::find(model.phases, phase.pairings, &Phase::pairings);
    if (!phase.pairings.empty() && &*same != &phase) {
      sections[0] = {sections[0].title, {fmt::format("As in phase {}.", same->name)}};
    }
    phases.push_back({phase.name, std::move(sections)});
  }
  return phases;
}

std::string describe(const Model& model, Format format) {
  const Notation notation(format);
  std::string text;
  for (const auto& [name, sections] : explain(model, format)) {
    if (!text.empty()) text += '\n';
    text += notation.pick("Phase " + name, "\\section*{Phase " + notation.prose(name) + "}") + '\n';
    for (const Section& section : sections)
      text += format == Format::Text ? as_text(section) : as_latex(section, notation);
  }
  return text;
}

}  // namespace settle::derive

#include "dsl/parse/parser.h"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/limits.h"
#include "dsl/parse/expression.h"

namespace settle::dsl {
namespace {

class Parser {
 public:
  Parser(Cursor cursor, syntax::Tree& tree, const std::function<void(const Use&)>& on_use)
      : cursor_(std::move(cursor)), tree_(tree), on_use_(on_use) {}

  void run() {
    while (cursor_.peek().kind != Token::Kind::End) {
      const size_t start = cursor_.position();
      try {
        statement();
      } catch (const SyntaxError&) {
        recover(start);
      }
    }
    if (phase_) cursor_.faults().add(phase_->name.span, "this phase has no '}'");
  }

 private:
  struct Form {
    std::string_view keyword;
    void (Parser::*parse)();
    bool fits_in_phase = false;
  };

  static const std::vector<Form>& forms() {
    static const std::vector<Form> kForms = {
        {"use", &Parser::use},
        {"const", &Parser::constant},
        {"input", &Parser::plain_array<syntax::Input>},
        {"unit", &Parser::plain_array<syntax::Unit>},
        {"param", &Parser::param},
        {"index", &Parser::table},
        {"pair", &Parser::pair},
        {"slack", &Parser::slack},
        {"fn", &Parser::function},
        {"let", &Parser::let},
        {"potential", &Parser::term<syntax::Term::Kind::Potential>, true},
        {"error", &Parser::error, true},
        {"energy", &Parser::term<syntax::Term::Kind::Energy>, true},
        {"rule", &Parser::assignment<syntax::Assignment::Kind::Rule>, true},
        {"clamp", &Parser::assignment<syntax::Assignment::Kind::Clamp>, true},
        {"start", &Parser::assignment<syntax::Assignment::Kind::Start>, true},
        {"solve", &Parser::solve, true},
        {"rate", &Parser::rate, true},
        {"phase", &Parser::phase},
        {"learn", &Parser::learn},
        {"train", &Parser::train},
        {"report", &Parser::report}};
    return kForms;
  }

  const Form* form_here() const {
    if (cursor_.peek().kind != Token::Kind::Name) return nullptr;
    const auto found = std::ranges::find(forms(), cursor_.peek().text, &Form::keyword);
    return found == forms().end() ? nullptr : &*found;
  }

  void statement() {
    cursor_.begin_statement();
    first_ = cursor_.peek().span;
    if (++tree_.statements > kMaxStatements) {
      cursor_.faults().stop(first_, fmt::format("a program may have at most {} statements", kMaxStatements));
    }
    if (phase_ && cursor_.accept("}")) {
      tree_.phases.push_back(*std::move(phase_));
      phase_.reset();
      return;
    }
    const Form* form = form_here();
    if (!form) refuse_statement();
    if (phase_ && !form->fits_in_phase) {
      cursor_.fail(first_, fmt::format("'{}' cannot stand inside a phase", form->keyword),
                   "move it out of the phase, or close that with '}'");
    }
    cursor_.next();
    (this->*form->parse)();
    const bool opened_phase = form->parse == &Parser::phase;
    if (cursor_.continues() && !opened_phase && !(phase_ && cursor_.at("}"))) {
      cursor_.fail_expecting("the end of the statement");
    }
  }

  [[noreturn]] void refuse_statement() {
    std::string hint;
    if (cursor_.at(Token::Kind::Name)) {
      std::vector<std::string> keywords;
      for (const Form& form : forms()) keywords.emplace_back(form.keyword);
      hint = did_you_mean(cursor_.peek().text, keywords);
      if (hint.empty()) hint = fmt::format("a statement begins with one of {}", fmt::join(keywords, ", "));
    } else if (cursor_.at("+") || cursor_.at("-") || cursor_.at("*") || cursor_.at("/")) {
      hint = "to continue a line, put the operator at the end of the line before";
    }
    cursor_.fail_expecting("a statement", hint);
  }

  // Moves to the next line that begins with a keyword, and keeps count of braces on the way.
  void recover(size_t start) {
    for (; cursor_.peek().kind != Token::Kind::End; cursor_.next()) {
      cursor_.begin_statement();
      if (cursor_.position() > start && cursor_.peek().starts_line && form_here()) return;
      if (phase_ && cursor_.at("}")) return;
      if (!phase_ && cursor_.at("{")) phase_ = syntax::Phase{.name = {"", cursor_.peek().span}};
    }
  }

  void use() {
    const bool is_path = cursor_.at(Token::Kind::String);
    if (!is_path && !cursor_.at(Token::Kind::Name))
      cursor_.fail_expecting("a library's name, or a file's in quotes");
    const Token& token = cursor_.next();
    on_use_({{token.text, token.span}, is_path});
  }

  template <class Detail>
  void declare(syntax::Target target, Detail detail) {
    tree_.declarations.push_back({std::move(target), std::move(detail), span()});
  }

  void constant() {
    syntax::Target target{cursor_.expect_name("a name"), {}};
    declare(std::move(target), syntax::Const{definition()});
  }

  template <class Detail>
  void plain_array() {
    declare(parse_target(cursor_), Detail{});
  }

  void param() {
    syntax::Target target = parse_target(cursor_);
    syntax::Param param;
    if (cursor_.accept_operator("~")) param.distribution = parse_primary(cursor_);
    while (cursor_.at(Token::Kind::Name)) param.constraints.push_back(parse_primary(cursor_));
    declare(std::move(target), std::move(param));
  }

  void table() {
    syntax::Target target = parse_target(cursor_);
    cursor_.expect_operator("<");
    declare(std::move(target), syntax::Table{parse_expression(cursor_)});
  }

  void pair() {
    syntax::Target target = parse_target(cursor_);
    cursor_.expect_operator("<->");
    syntax::Pair pair{parse_target(cursor_), {}, {}};
    while (cursor_.at("scale") || cursor_.at("diagonal")) {
      if (!pair.scale.empty() || pair.diagonal) {
        cursor_.fail(cursor_.peek().span, "a pair takes one 'scale' or one 'diagonal', and no more");
      }
      if (cursor_.next().text == "diagonal") {
        pair.diagonal = parse_expression(cursor_);
        continue;
      }
      pair.scale.push_back(parse_expression(cursor_));
      cursor_.expect_operator(",");
      pair.scale.push_back(parse_expression(cursor_));
    }
    declare(std::move(target), std::move(pair));
  }

  void slack() { tree_.slacks.push_back({parse_expression(cursor_), span()}); }

  void function() {
    syntax::Target target{cursor_.expect_name("a name"), {}};
    if (!cursor_.open("("))
      cursor_.fail_expecting("'('", "a fn takes scalars; an indexed expression is a let");
    std::vector<syntax::Word> parameters;
    if (!cursor_.at(")")) parameters = names("an argument's name");
    cursor_.close(")");
    declare(std::move(target), syntax::Function{std::move(parameters), definition()});
  }

  void let() {
    syntax::Target target = parse_target(cursor_);
    declare(std::move(target), syntax::Let{definition()});
  }

  template <syntax::Term::Kind kind>
  void term() {
    block().terms.push_back({kind, parse_expression(cursor_), span()});
  }

  void error() {
    if (!cursor_.at("held") || !starts_expression(cursor_, 1)) return term<syntax::Term::Kind::Error>();
    cursor_.next();
    term<syntax::Term::Kind::HeldError>();
  }

  template <syntax::Assignment::Kind kind>
  void assignment() {
    syntax::Target target = parse_target(cursor_);
    const bool drawn = cursor_.accept_operator("~");
    block().assignments.push_back(
        {kind, std::move(target), drawn, drawn ? parse_primary(cursor_) : definition(), span()});
  }

  void solve() { block().solves.push_back({choice("a solver's name"), span()}); }

  void rate() { block().rates.push_back({names("a unit array"), definition()}); }

  void phase() {
    syntax::Phase phase{.name = cursor_.expect_name("the phase's name")};
    if (cursor_.accept("from")) {
      phase.from_last = cursor_.at(Token::Kind::Name, 1) && cursor_.accept("last");
      phase.from = cursor_.expect_name("a phase's name");
    }
    if (cursor_.peek().text == "{") cursor_.begin_statement();  // the brace may have a line of its own
    cursor_.expect("{");
    phase_ = std::move(phase);
  }

  void learn() {
    const bool maximize = cursor_.accept("maximize") || cursor_.accept("maximise");
    if (!maximize && !cursor_.accept("minimize") && !cursor_.accept("minimise")) {
      cursor_.fail_expecting("'minimize' or 'maximize'");
    }
    syntax::Node objective = parse_expression(cursor_);
    if (!cursor_.accept_operator("with"))
      cursor_.fail_expecting("'with'", "name an optimiser: with adam(lr = 0.001)");
    tree_.learns.push_back({maximize, std::move(objective), choice("an optimiser's name"), span()});
  }

  void train() { tree_.trains.push_back({options(), span()}); }

  void report() {
    syntax::Report report;
    if (cursor_.at("accuracy") && cursor_.at("(", 1)) {
      report.value = parse_primary(cursor_);
      report.target.name = report.value.name;
    } else {
      report.target = parse_target(cursor_);
      report.value = definition();
    }
    if (cursor_.accept("in")) report.phase = cursor_.expect_name("a phase's name");
    report.each_step = cursor_.accept("each");
    if (report.each_step) cursor_.expect("step");
    report.span = span();
    tree_.reports.push_back(std::move(report));
  }

  syntax::Node definition() {
    cursor_.expect_operator("=");
    return parse_expression(cursor_);
  }

  std::vector<syntax::Word> names(std::string_view what) {
    std::vector<syntax::Word> result;
    do {
      result.push_back(cursor_.expect_name(what));
    } while (cursor_.accept_operator(","));
    return result;
  }

  std::vector<syntax::Option> options() {
    std::vector<syntax::Option> result;
    do {
      result.push_back({cursor_.expect_name("an option's name"), definition()});
    } while (cursor_.accept_operator(","));
    return result;
  }

  syntax::Choice choice(std::string_view what) {
    syntax::Choice result{cursor_.expect_name(what), {}};
    if (cursor_.open("(")) {
      if (!cursor_.at(")")) result.options = options();
      cursor_.close(")");
    }
    return result;
  }

  syntax::Block& block() { return phase_ ? phase_->block : tree_.top; }
  Span span() const { return cursor_.since(first_); }

  Cursor cursor_;
  syntax::Tree& tree_;
  const std::function<void(const Use&)>& on_use_;
  Span first_;                          // the keyword of the statement being read
  std::optional<syntax::Phase> phase_;  // the one whose brace is open
};

}  // namespace

void parse_file(const Sources& sources, int file, syntax::Tree& tree, Faults& faults,
                const std::function<void(const Use&)>& on_use) {
  Parser(Cursor(tokenize(sources, file, faults), faults), tree, on_use).run();
}

std::optional<syntax::Node> parse_value(const Sources& sources, int file, Faults& faults) {
  Cursor cursor(tokenize(sources, file, faults), faults);
  try {
    syntax::Node value = parse_expression(cursor);
    cursor.begin_statement();
    if (cursor.continues()) cursor.fail_expecting("the end of the value");
    return value;
  } catch (const SyntaxError&) {
    return {};
  }
}

}  // namespace settle::dsl

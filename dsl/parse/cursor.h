// A place in a file's tokens, which knows where a statement ends: with its line, unless inside brackets.
#pragma once

#include <string_view>
#include <vector>

#include "dsl/parse/lexer.h"
#include "dsl/parse/syntax.h"

namespace settle::dsl {

// Thrown, once the fault is recorded, to give up on the statement.
struct SyntaxError {};

class Cursor {
 public:
  Cursor(std::vector<Token> tokens, Faults& faults) : tokens_(std::move(tokens)), faults_(faults) {}

  const Token& peek(size_t ahead = 0) const;
  const Token& next();
  size_t position() const { return at_; }
  Span since(Span first) const { return join(first, previous().span); }
  Faults& faults() const { return faults_; }

  // Whether the token that far ahead belongs to the present statement, if those before it do.
  bool continues(size_t ahead = 0) const;
  // Whether that token is of this statement, and is this symbol or word.
  bool at(std::string_view text, size_t ahead = 0) const;
  bool at(Token::Kind kind, size_t ahead = 0) const;
  bool accept(std::string_view text);
  // Takes an operator, after which the line may run on.
  bool accept_operator(std::string_view text);
  void expect(std::string_view text);
  void expect_operator(std::string_view text);
  syntax::Word expect_name(std::string_view what);

  bool open(std::string_view bracket);
  void close(std::string_view bracket);

  void begin_statement();

  [[noreturn]] void fail(Span span, std::string message, std::string hint = {});
  [[noreturn]] void fail_expecting(std::string_view what, std::string hint = {});

 private:
  const Token& previous() const { return tokens_[at_ == 0 ? 0 : at_ - 1]; }

  std::vector<Token> tokens_;
  Faults& faults_;
  size_t at_ = 0;
  size_t runs_on_at_ = 0;       // this token is of the statement even if it starts a line
  std::vector<Span> brackets_;  // those that are open
};

}  // namespace settle::dsl

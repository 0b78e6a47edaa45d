#include "dsl/parse/cursor.h"

#include <fmt/format.h>

#include <algorithm>

namespace settle::dsl {

const Token& Cursor::peek(size_t ahead) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }

const Token& Cursor::next() {
  const Token& token = peek();
  if (token.kind != Token::Kind::End) ++at_;
  return token;
}

bool Cursor::continues(size_t ahead) const {
  const Token& token = peek(ahead);
  return token.kind != Token::Kind::End &&
         (!token.starts_line || !brackets_.empty() || at_ + ahead == runs_on_at_);
}

bool Cursor::at(std::string_view text, size_t ahead) const {
  return peek(ahead).text == text && peek(ahead).kind != Token::Kind::String && continues(ahead);
}

bool Cursor::at(Token::Kind kind, size_t ahead) const { return peek(ahead).kind == kind && continues(ahead); }

bool Cursor::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

bool Cursor::accept_operator(std::string_view text) {
  if (!accept(text)) return false;
  runs_on_at_ = at_;
  return true;
}

void Cursor::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

void Cursor::expect_operator(std::string_view text) {
  expect(text);
  runs_on_at_ = at_;
}

syntax::Word Cursor::expect_name(std::string_view what) {
  if (!at(Token::Kind::Name)) fail_expecting(what);
  const Token& token = next();
  return {token.text, token.span};
}

bool Cursor::open(std::string_view bracket) {
  if (!accept(bracket)) return false;
  brackets_.push_back(previous().span);
  return true;
}

void Cursor::close(std::string_view bracket) {
  if (!at(bracket) && peek().starts_line)
    fail(brackets_.back(), fmt::format("this bracket has no '{}'", bracket));
  if (at("=")) fail_expecting(fmt::format("'{}'", bracket), "to compare, write ==");
  expect(bracket);
  brackets_.pop_back();
}

void Cursor::begin_statement() {
  brackets_.clear();
  runs_on_at_ = at_;
}

void Cursor::fail(Span span, std::string message, std::string hint) {
  faults_.add(span, std::move(message), std::move(hint));
  throw SyntaxError{};
}

void Cursor::fail_expecting(std::string_view what, std::string hint) {
  if (at(Token::Kind::Invalid)) throw SyntaxError{};
  if (continues()) {
    const std::string found = at(Token::Kind::String) ? "a quotation" : fmt::format("'{:.40}'", peek().text);
    fail(peek().span, fmt::format("expected {}, but found {}", what, found), std::move(hint));
  }
  const Span last = previous().span;
  fail({last.file, last.end, last.end}, fmt::format("expected {}, but the line ends", what), std::move(hint));
}

}  // namespace settle::dsl

#include "dsl/parse/expression.h"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/limits.h"
#include "dsl/number.h"

namespace settle::dsl {
namespace {

using syntax::Node;

// From the loosest binding to the tightest.
enum Level { kOr, kAnd, kNot, kComparison, kSum, kProduct, kSign, kPower };

struct Infix {
  Op op;
  int level;
};

constexpr Infix kInfixes[] = {{Op::Add, kSum},
                              {Op::Subtract, kSum},
                              {Op::Multiply, kProduct},
                              {Op::Divide, kProduct},
                              {Op::Power, kPower},
                              {Op::Less, kComparison},
                              {Op::LessEqual, kComparison},
                              {Op::Greater, kComparison},
                              {Op::GreaterEqual, kComparison},
                              {Op::Equal, kComparison},
                              {Op::NotEqual, kComparison},
                              {Op::And, kAnd},
                              {Op::Or, kOr}};

class ExpressionParser {
 public:
  explicit ExpressionParser(Cursor& cursor) : cursor_(cursor) {}

  // Takes operators of `level` or tighter.
  Node expression(int level = kOr) {
    if (++nesting_ > kMaxDepth) too_deep(cursor_.peek().span);
    Node left = prefixed(level);
    for (const Infix* infix = next_infix(); infix && infix->level >= level; infix = next_infix()) {
      cursor_.expect_operator(spelling(infix->op));
      left = operation(infix->op, std::move(left),
                       expression(infix->level == kPower ? kSign : infix->level + 1));
      if (infix->level == kComparison) refuse_second_comparison();
    }
    --nesting_;
    return left;
  }

  Node primary() {
    const Span first = cursor_.peek().span;
    if (cursor_.at(Token::Kind::Number)) return number();
    if (cursor_.at(Token::Kind::Name)) return named();
    if (cursor_.open("[")) return finish({.kind = Node::Kind::List, .items = items("]")}, first);
    if (!cursor_.open("(")) cursor_.fail_expecting("a value");
    Node inner = expression();
    cursor_.close(")");
    inner.span = cursor_.since(first);
    return inner;
  }

  // One or more, and the bracket that closes them.
  std::vector<Node> items(std::string_view bracket) {
    std::vector<Node> result = list();
    cursor_.close(bracket);
    return result;
  }

 private:
  const Infix* next_infix() const {
    const auto* found =
        std::ranges::find_if(kInfixes, [&](Infix infix) { return cursor_.at(spelling(infix.op)); });
    return found == std::end(kInfixes) ? nullptr : found;
  }

  void refuse_second_comparison() {
    if (const Infix* infix = next_infix(); infix && infix->level == kComparison) {
      cursor_.fail(cursor_.peek().span, "comparisons do not chain", "write a < b and b < c");
    }
  }

  Node prefixed(int level) {
    const Span first = cursor_.peek().span;
    if (cursor_.accept_operator("+")) return expression(kSign);
    if (cursor_.accept_operator("-")) return unary(Op::Negate, expression(kSign), first);
    if (level <= kNot && cursor_.at("not") && starts_expression(cursor_, 1)) {
      cursor_.next();
      return unary(Op::Not, expression(kNot), first);
    }
    return primary();
  }

  Node number() {
    const Token& token = cursor_.next();
    const std::optional<Number> value = parse_number(token.text);
    if (!value) cursor_.fail(token.span, "this number is out of the range of a double");
    return {.kind = Node::Kind::Number, .span = token.span, .number = *value};
  }

  Node named() {
    Node node{.kind = Node::Kind::Name, .name = cursor_.expect_name("a name")};
    if (cursor_.open("[")) {
      node.kind = Node::Kind::Element;
      node.items = items("]");
      if (cursor_.at("[")) cursor_.fail(cursor_.peek().span, "subscripts share one bracket", "write W[i, j]");
    } else if (cursor_.open("(")) {
      node.kind = Node::Kind::Call;
      if (!cursor_.at(")")) node.items = list();
      if (!node.items.empty() && cursor_.accept(":")) {
        node.kind = Node::Kind::Reduction;
        node.items.push_back(expression());
      }
      cursor_.close(")");
    }
    const Span first = node.name.span;
    return finish(std::move(node), first);
  }

  std::vector<Node> list() {
    std::vector<Node> result;
    do {
      result.push_back(expression());
    } while (cursor_.accept(","));
    return result;
  }

  Node unary(Op op, Node operand, Span first) {
    Node node{.kind = Node::Kind::Operation, .op = op};
    node.items.push_back(std::move(operand));
    return finish(std::move(node), first);
  }

  Node operation(Op op, Node&& left, Node&& right) {
    const Span first = left.span;
    Node node{.kind = Node::Kind::Operation, .op = op};
    node.items.reserve(2);
    node.items.push_back(std::move(left));
    node.items.push_back(std::move(right));
    return finish(std::move(node), first);
  }

  Node finish(Node node, Span first) {
    node.span = cursor_.since(first);
    for (const Node& item : node.items) node.depth = std::max(node.depth, item.depth + 1);
    if (node.depth > kMaxDepth) too_deep(node.span);
    return node;
  }

  [[noreturn]] void too_deep(Span span) {
    cursor_.fail(span, fmt::format("this expression is more than {} operations deep", kMaxDepth),
                 "each operator of a chain counts: use arrays and sum(i: ...), or several statements");
  }

  Cursor& cursor_;
  int nesting_ = 0;
};

}  // namespace

Node parse_expression(Cursor& cursor) { return ExpressionParser(cursor).expression(); }

Node parse_primary(Cursor& cursor) { return ExpressionParser(cursor).primary(); }

syntax::Target parse_target(Cursor& cursor) {
  syntax::Target target{cursor.expect_name("a name"), {}};
  if (cursor.open("[")) target.items = ExpressionParser(cursor).items("]");
  return target;
}

bool starts_expression(const Cursor& cursor, size_t ahead) {
  return cursor.at(Token::Kind::Name, ahead) || cursor.at(Token::Kind::Number, ahead) ||
         cursor.at("(", ahead) || cursor.at("-", ahead);
}

}  // namespace settle::dsl

// A program as it is written, before any name is looked up.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dsl/program.h"

namespace settle::dsl::syntax {

struct Word {
  std::string text;
  Span span;
};

struct Node {
  enum class Kind {
    Number,
    Name,
    Element,    // name[items...]
    Call,       // name(items...)
    Reduction,  // name(items...: the last item)
    Operation,  // op of items
    List,       // [items...]
  };
  Kind kind = Kind::Number;
  Span span;
  Word name;
  Number number;
  Op op = Op::Number;
  std::vector<Node> items;
  int depth = 1;
};

// NAME or NAME[items...]. In a declaration the items are extents, and elsewhere indices.
struct Target {
  Word name;
  std::vector<Node> items;
};

struct Option {
  Word name;
  Node value;
};

// NAME or NAME(option = value, ...)
struct Choice {
  Word name;
  std::vector<Option> options;
};

struct Const {
  Node value;
};

struct Input {};

struct Unit {};

struct Param {
  std::optional<Node> distribution;
  std::vector<Node> constraints;
};

struct Table {
  Node bound;
};

struct Pair {
  Target second;
  std::vector<Node> scale;  // none or two
  std::optional<Node> diagonal;
};

struct Function {
  std::vector<Word> parameters;
  Node body;
};

struct Let {
  Node body;
};

struct Declaration {
  Target target;
  std::variant<Const, Input, Unit, Param, Table, Pair, Function, Let> detail;
  Span span;
};

struct Term {
  enum class Kind { Potential, Error, HeldError, Energy };
  Kind kind = Kind::Potential;
  Node value;
  Span span;
};

struct Assignment {
  enum class Kind { Rule, Clamp, Start };
  Kind kind = Kind::Rule;
  Target target;
  bool drawn = false;
  Node value;
  Span span;
};

struct Solve {
  Choice method;
  Span span;
};

struct Rate {
  std::vector<Word> units;
  Node value;
};

// What the top level or one phase says of the dynamics.
struct Block {
  std::vector<Term> terms;
  std::vector<Assignment> assignments;
  std::vector<Solve> solves;
  std::vector<Rate> rates;
};

struct Phase {
  Word name;
  std::optional<Word> from;
  bool from_last = false;
  Block block;
};

struct Slack {
  Node value;
  Span span;
};

struct Learn {
  bool maximize = false;
  Node objective;
  Choice optimizer;
  Span span;
};

struct Train {
  std::vector<Option> options;
  Span span;
};

struct Report {
  Target target;  // `report accuracy(a, b)` is short for `report accuracy = accuracy(a, b)`
  Node value;
  std::optional<Word> phase;
  bool each_step = false;
  Span span;
};

// -D name=value
struct Define {
  std::string name;
  Node value;
};

// The statements of all files, with those of a used file in the place of its `use`.
struct Tree {
  std::vector<Declaration> declarations;
  Block top;
  std::vector<Phase> phases;
  std::vector<Slack> slacks;
  std::vector<Learn> learns;
  std::vector<Train> trains;
  std::vector<Report> reports;
  std::vector<Define> defines;
  std::vector<int> library_files;  // the sources that are of the standard library
  int statements = 0;
};

}  // namespace settle::dsl::syntax

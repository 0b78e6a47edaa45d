// Random expressions as source text, with the declarations that they need.
#pragma once

#include <string>
#include <vector>

#include "tests/compiler/dice.h"

namespace settle::test {

struct Extent {
  std::string text;  // a constant's name, so that a failure can be shrunk
  int64_t size = 1;
  bool operator==(const Extent&) const = default;
};

struct Declared {
  std::string name;
  std::vector<Extent> shape;
  int64_t size() const;
};

struct Index {
  std::string name;
  Extent extent;
};
using Scope = std::vector<Index>;

// What an expression may name, beside parameters.
struct Vocabulary {
  std::vector<Declared> arrays;
  bool step = false;
};

// A braced list is evaluated in order, where the arguments of a call need not be. So a seed gives the same
// text with any compiler.
std::string fill(std::string_view pattern, std::initializer_list<std::string> parts);

// "x[i, j]", "x[n, m]", "sum(i < n, j < m: body)"
std::string element(const std::string& name, const Scope& scope);
std::string declaration(const Declared& array);
std::string reduction(const std::string& kind, const Scope& over, const std::string& body);

class ExpressionWriter {
 public:
  explicit ExpressionWriter(Dice& dice) : dice_(dice) {}

  const std::string& declarations() const { return declarations_; }
  void declare(const std::string& line) { declarations_ += line + "\n"; }
  Declared name_array(const std::string& prefix, std::vector<Extent> shape);
  Extent constant(int64_t size);
  Declared input(std::vector<Extent> shape);
  Scope indices(const std::vector<Extent>& shape);

  // Linear in `source`, with weights small enough that most programs converge.
  std::string linear(const Declared& source, const Scope& scope);
  // One element, or 0 in the padding round the array.
  std::string read(const Declared& source, const Scope& scope, bool may_name_step = false);
  std::string squashed(const std::string& value);
  std::string any(const Vocabulary& words, const Scope& scope, int depth);

 private:
  std::string weight(const Scope& scope, int64_t fan_in);
  std::string constraints(const std::vector<Extent>& shape);
  std::string subscript(const Extent& extent, const Scope& scope, bool may_name_step, std::string& guard);
  std::string dense(const Declared& source, const Scope& scope);
  std::string leaf(const Vocabulary& words, const Scope& scope);
  std::string condition(const Vocabulary& words, const Scope& scope, int depth);

  Dice& dice_;
  std::string declarations_;
  std::vector<Declared> parameters_;
  int names_ = 0;
};

}  // namespace settle::test

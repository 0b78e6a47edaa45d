// The names that a program declares.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dsl/faults.h"
#include "dsl/parse/syntax.h"

namespace settle::dsl {

struct Symbol {
  enum class Kind {
    Pending,  // its declaration is yet to be checked
    Broken,   // its declaration has a fault, so its uses need none
    Constant,
    Array,
    Function,
  };
  Kind kind = Kind::Pending;
  Span span;
  Number number;
  ArrayRef array;
  const syntax::Function* function = nullptr;
};

// The user's names hide the standard library's, but the library's own code sees none of the user's.
class Names {
 public:
  // Every name starts as Pending. One that is declared twice is a fault.
  Names(const syntax::Tree& tree, const Program& program, Faults& faults);

  // Says what the name that a declaration makes stands for.
  void define(const syntax::Word& name, Symbol symbol);

  // Null if it is not declared. The use of a Pending name is a fault, which this reports.
  const Symbol* find(const syntax::Word& name) const;

  std::vector<std::string> all() const;

  // Each gives nothing, with a fault, if the name stands for anything else.
  std::optional<ArrayRef> array(const syntax::Word& name) const;
  std::optional<int> unit(const syntax::Word& name) const;

  // As "a const" or "an input".
  static std::string_view describe(const Symbol& symbol);

 private:
  using Scope = std::map<std::string, Symbol>;

  bool in_library(Span span) const;
  void add(const syntax::Word& name);
  std::optional<ArrayRef> array_of(const syntax::Word& name, bool only_unit) const;

  const syntax::Tree& tree_;
  const Program& program_;
  Faults& faults_;
  Scope user_;
  Scope library_;
};

// As "W[3, 2]", or just the name of a scalar.
std::string with_shape(const Declaration& array);

}  // namespace settle::dsl

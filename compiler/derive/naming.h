// Chooses the names under which equations are written: the program's own wherever there is one.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "compiler/expr/expr.h"
#include "dsl/program.h"

namespace settle::derive {

// The index that a program first uses, bare, on each axis of each of its arrays.
class IndexNames {
 public:
  explicit IndexNames(const dsl::Program& program);

  // Empty if there is none. An added array has those of its partner.
  std::string usual(std::string array, size_t axis) const;

  // `wish`, or failing that a plain name, that is neither in `taken` nor declared.
  std::string fresh(const std::string& wish, const std::set<std::string>& taken) const;

  bool is_declared(const std::string& name) const { return declared_.contains(name); }

 private:
  void collect(const dsl::Program& program, const dsl::Expr* e, std::unordered_set<const dsl::Expr*>& seen);

  std::map<std::pair<std::string, size_t>, std::string> usual_;
  std::set<std::string> declared_;
};

// Names the lets in some formulas, and whatever else is both long and repeated, so that the text grows no
// faster than the IR does.
class SharedNames {
 public:
  // An array or a subexpression; one of the two is null.
  struct Definition {
    std::string name;
    ir::Array array;
    ir::Expr expr;
  };

  // A formula that needs a name and is in `labels` takes that one, and is left out of the definitions.
  SharedNames(std::span<const ir::Expr> formulas, const IndexNames& names,
              std::unordered_map<ir::Expr, std::string> labels = {});

  // Empty for what is written in place.
  std::string name(ir::Array array) const;
  std::string name(ir::Expr e) const;

  // Each comes after those that it uses.
  const std::vector<Definition>& definitions() const { return definitions_; }

 private:
  struct Entry {
    int uses = 0;
    int length = 0;  // in nodes, as it is written; 0 until it is known
    std::string name;
  };
  void count(ir::Expr e);
  int length(ir::Expr e);
  int length(ir::Array array);
  int settle(Entry& entry, int length, Definition definition);

  const IndexNames& names_;
  std::unordered_map<ir::Expr, std::string> labels_;
  std::unordered_map<ir::Expr, Entry> exprs_;
  std::unordered_map<ir::Array, Entry> arrays_;
  std::vector<Definition> definitions_;
  std::set<std::string> lets_;
  int invented_ = 0;
};

}  // namespace settle::derive

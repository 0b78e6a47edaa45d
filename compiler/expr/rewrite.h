// Walking and rewriting the IR. Each node is visited once, however often it is shared.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "compiler/expr/build.h"

namespace settle::ir {

// Rebuilds nodes from the leaves up. A subclass overrides the nodes that it changes, and calls the base
// version to rewrite their children.
class Rewriter {
 public:
  virtual ~Rewriter() = default;
  Index operator()(Index index);
  Expr operator()(Expr e);
  Array operator()(Array array);
  Loop operator()(Loop loop);
  Graph operator()(const Graph& graph);

 protected:
  // Whether anything can change within a node.
  virtual bool enters(const Node& /*node*/) const { return true; }
  virtual Index rewrite(Index index);
  virtual Expr rewrite(Expr e);
  virtual Array rewrite(Array array);
  virtual Loop rewrite(Loop loop);

 private:
  void rewrite_from_the_leaves(Array root);

  int depth_ = 0;
  std::unordered_map<Index, Index> indices_;
  std::unordered_map<Expr, Expr> exprs_;
  std::unordered_map<Array, Array> arrays_;
  std::unordered_map<Loop, Loop> loops_;
};

// Replaces arrays by others of the same shape, and counters by indices, at any depth. Replacements are not
// themselves rewritten. One Substitution can be applied to many nodes.
class Substitution : public Rewriter {
 public:
  explicit Substitution(std::unordered_map<Array, Array> arrays,
                        std::unordered_map<Index, Index> counters = {});

 private:
  bool enters(const Node& node) const override;
  Index rewrite(Index index) override;
  Array rewrite(Array array) override;
  Loop rewrite(Loop loop) override;

  std::unordered_map<Array, Array> replaced_;
  std::unordered_map<Index, Index> counters_;
  bool any_variable_ = false;
  bool any_unit_ = false;
  uint32_t depths_ = 0;
};

// Replaces the axis at each position by replacements[position], where that exists and is not null.
Expr substitute_axes(Expr e, std::span<const Index> replacements);
Index substitute_axes(Index index, std::span<const Index> replacements);

// The axes that a Reduce ranges over.
std::vector<Index> reduced_axes(Array array);

// What a Map, Reduce or Scatter would be with another body, as an expression in axes(array->shape).
Expr with_body(Array array, Expr body);

// The Axis indices that `e` names, by position.
std::vector<Index> free_axes(Expr e);

// Whether the subscripts are distinct axes; and whether they are axes(shape), in order.
bool are_distinct_axes(std::span<const Index> subscripts);
bool is_identity(std::span<const Index> subscripts, const Shape& shape);

// The nodes of one expression, children first. It does not enter the arrays that it reads.
std::vector<Expr> subexpressions(Expr root);

// The arrays that are read directly, tables included. For a Result, they are those of its loop's carries.
std::vector<Array> arrays_read(Expr e);
std::vector<Array> arrays_read(Array array);

// The roots and all that they read, at any remove; an array comes after those that it reads.
std::vector<Array> reachable(std::span<const Array> roots);
std::vector<Array> reachable(const Graph& graph);
// The same, but a walk stops short of an array that `enters` turns down.
std::vector<Array> reachable(std::span<const Array> roots, const std::function<bool(Array)>& enters);

// The arrays that a loop works out anew on each trip, those within inner loops included.
std::vector<Array> loop_body(Loop loop);

}  // namespace settle::ir

#include "compiler/expr/rewrite.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory_resource>
#include <unordered_set>

namespace settle::ir {
namespace {

constexpr int kDeepestRecursion = 64;

template <class Node, class Rewrite>
std::vector<Node> each(const std::vector<Node>& nodes, Rewrite& rewrite) {
  std::vector<Node> rewritten;
  rewritten.reserve(nodes.size());
  for (Node node : nodes) rewritten.push_back(rewrite(node));
  return rewritten;
}

template <class Node>
Node remembered(std::unordered_map<Node, Node>& memory, Node node, auto compute) {
  if (const auto found = memory.find(node); found != memory.end()) return found->second;
  const Node result = compute();
  return memory[node] = result;
}

class AxisSubstitution : public Rewriter {
 public:
  explicit AxisSubstitution(std::span<const Index> replacements) : replacements_(replacements) {
    for (size_t k = 0; k < replacements.size(); ++k) set_ |= replacements[k] ? AxisSet{1} << k : 0;
  }

 private:
  bool enters(const Node& node) const override { return (node.axes & set_) != 0; }
  Index rewrite(Index index) override {
    return index->op == IndexOp::Axis ? replacements_[index->value] : Rewriter::rewrite(index);
  }

  std::span<const Index> replacements_;
  AxisSet set_ = 0;
};

// A walk with its own stack, since a chain of arrays can be as long as a program. It puts children first.
template <class Node>
std::vector<Node> post_order(std::span<const Node> roots, auto children_of) {
  std::vector<Node> order;
  // Most walks are short, and allocating would be most of their cost.
  std::array<std::byte, 2048> space;
  std::pmr::monotonic_buffer_resource memory(space.data(), space.size());
  std::pmr::unordered_set<Node> seen(&memory);
  std::pmr::vector<std::pair<Node, bool>> stack(&memory);
  const auto push = [&](const auto& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) stack.emplace_back(*node, false);
  };
  push(roots);
  while (!stack.empty()) {
    const auto [node, children_done] = stack.back();
    stack.pop_back();
    if (children_done) {
      order.push_back(node);
    } else if (seen.insert(node).second) {
      stack.emplace_back(node, true);
      push(children_of(node));
    }
  }
  return order;
}

void visit_atoms(Index index, const auto& visit) {
  visit(index);
  for (Index operand : index->operands) visit_atoms(operand, visit);
}

void add_tables(const std::vector<Index>& indices, std::vector<Array>& arrays) {
  for (Index index : indices) {
    visit_atoms(index, [&](Index atom) {
      if (atom->table) arrays.push_back(atom->table);
    });
  }
}

std::vector<Array> without_repeats(std::vector<Array> arrays) {
  if (arrays.size() < 2) return arrays;
  std::unordered_set<Array> seen;
  std::erase_if(arrays, [&](Array array) { return !seen.insert(array).second; });
  return arrays;
}

}  // namespace

Index Rewriter::operator()(Index index) {
  return enters(*index) ? remembered(indices_, index, [&] { return rewrite(index); }) : index;
}

Expr Rewriter::operator()(Expr e) {
  return enters(*e) ? remembered(exprs_, e, [&] { return rewrite(e); }) : e;
}

Array Rewriter::operator()(Array array) {
  if (!enters(*array)) return array;
  return remembered(arrays_, array, [&] {
    if (++depth_ == kDeepestRecursion) rewrite_from_the_leaves(array);
    const Array rewritten = rewrite(array);
    --depth_;
    if (const Origin* origin = array->context->origin(array)) array->context->set_origin(rewritten, *origin);
    return rewritten;
  });
}

// A chain of arrays can be as long as a program times its phases, which is more than a stack holds.
void Rewriter::rewrite_from_the_leaves(Array root) {
  const auto is_pending = [&](Array array) { return enters(*array) && !arrays_.contains(array); };
  for (Array array : reachable(arrays_read(root), is_pending)) (*this)(array);
}

Loop Rewriter::operator()(Loop loop) {
  return enters(*loop) ? remembered(loops_, loop, [&] { return rewrite(loop); }) : loop;
}

Graph Rewriter::operator()(const Graph& graph) {
  Graph rewritten = graph;
  for (Output& output : rewritten.outputs) output.value = (*this)(output.value);
  return rewritten;
}

Index Rewriter::rewrite(Index old) {
  const std::vector<Index> operands = each(old->operands, *this);
  switch (old->op) {
    case IndexOp::Affine: {
      Index total = index(*old->context, old->value);
      for (size_t k = 0; k < operands.size(); ++k) total = total + old->coefficients[k] * operands[k];
      return total;
    }
    case IndexOp::Lookup: return lookup((*this)(old->table), operands, old->high + 1);
    case IndexOp::Quotient: return quotient(operands[0], old->value);
    case IndexOp::Remainder: return remainder(operands[0], old->value);
    case IndexOp::Shuffle:
      return shuffle((*this)(old->table), old->value, operands[0], operands[1], old->high + 1);
    default: return old;
  }
}

Expr Rewriter::rewrite(Expr e) {
  std::vector<Index> indices = each(e->indices, *this);
  switch (e->op) {
    case Op::IndexValue: return value_of(indices[0]);
    case Op::Read: return read((*this)(e->array), std::move(indices));
    case Op::Uniform:
      return uniform((*this)(e->operands[0]->array), int64_t(e->value), indices[0], indices[1]);
    default: return with_operands(e, each(e->operands, *this));
  }
}

Array Rewriter::rewrite(Array array) {
  if (array->kind == ArrayKind::Result) return result((*this)(array->loop), array->slot);
  if (!array->body) return array;
  const Expr body = (*this)(array->body);
  const std::vector<Index> target = each(array->target, *this);
  if (target != array->target) {
    return map(array->shape, scatter(array->shape, target, axes(*array->context, array->domain), body));
  }
  return body == array->body ? array : map(array->shape, with_body(array, body));
}

Loop Rewriter::rewrite(Loop old) {
  std::vector<Carry> carries;
  carries.reserve(old->carries.size());
  for (const Carry& carry : old->carries) {
    carries.push_back({(*this)(carry.initial), (*this)(carry.next), each(carry.position, *this)});
  }
  return loop(old->depth, (*this)(old->trips), std::move(carries), old->active);
}

Substitution::Substitution(std::unordered_map<Array, Array> arrays, std::unordered_map<Index, Index> counters)
    : replaced_(std::move(arrays)), counters_(std::move(counters)) {
  for (const auto& [old, replacement] : replaced_) {
    if (old->kind == ArrayKind::Carried) {
      depths_ |= old->loops;
    } else {
      (old->has_units ? any_unit_ : any_variable_) = true;
    }
  }
  for (const auto& [old, replacement] : counters_) depths_ |= old->loops;
}

bool Substitution::enters(const Node& node) const {
  return any_variable_ || (any_unit_ && node.has_units) || (node.loops & depths_) != 0;
}

Index Substitution::rewrite(Index index) {
  const auto found = counters_.find(index);
  return found == counters_.end() ? Rewriter::rewrite(index) : found->second;
}

Array Substitution::rewrite(Array array) {
  const auto found = replaced_.find(array);
  return found == replaced_.end() ? Rewriter::rewrite(array) : found->second;
}

// Within a loop, the carries and the counter at its depth are its own, and must stay.
Loop Substitution::rewrite(Loop old) {
  const uint32_t own = 1U << old->depth;
  if (!(depths_ & own)) return Rewriter::rewrite(old);
  auto arrays = replaced_;
  auto counters = counters_;
  std::erase_if(arrays, [&](const auto& entry) {
    return entry.first->kind == ArrayKind::Carried && entry.first->loops == own;
  });
  std::erase_if(counters, [&](const auto& entry) { return entry.first->loops == own; });
  return Substitution(std::move(arrays), std::move(counters))(old);
}

Expr substitute_axes(Expr e, std::span<const Index> replacements) {
  return AxisSubstitution(replacements)(e);
}

Index substitute_axes(Index index, std::span<const Index> replacements) {
  return AxisSubstitution(replacements)(index);
}

std::vector<Index> reduced_axes(Array array) {
  std::vector<Index> all = axes(*array->context, array->domain);
  return {all.begin() + std::ssize(array->shape), all.end()};
}

Expr with_body(Array array, Expr body) {
  if (array->kind == ArrayKind::Map) return body;
  if (array->kind == ArrayKind::Sort || !array->run.empty()) throw std::logic_error("a pass after sorting");
  if (array->kind == ArrayKind::Scatter) {
    return scatter(array->shape, array->target, axes(*array->context, array->domain), body);
  }
  const std::vector<Index> over = reduced_axes(array);
  return array->over_batch ? batch_sum(over, body) : reduce(array->reducer, over, body);
}

std::vector<Index> free_axes(Expr e) {
  std::map<int64_t, Index> found;
  for (Expr node : subexpressions(e)) {
    for (Index index : node->indices) {
      visit_atoms(index, [&](Index atom) {
        if (atom->op == IndexOp::Axis) found[atom->value] = atom;
      });
    }
  }
  std::vector<Index> ordered;
  ordered.reserve(found.size());
  for (const auto& [position, atom] : found) ordered.push_back(atom);
  return ordered;
}

bool are_distinct_axes(std::span<const Index> subscripts) {
  AxisSet seen = 0;
  for (Index subscript : subscripts) {
    if (subscript->op != IndexOp::Axis || (seen & subscript->axes)) return false;
    seen |= subscript->axes;
  }
  return true;
}

bool is_identity(std::span<const Index> subscripts, const Shape& shape) {
  if (subscripts.size() != shape.size()) return false;
  for (size_t k = 0; k < shape.size(); ++k) {
    const IndexNode& subscript = *subscripts[k];
    if (subscript.op != IndexOp::Axis || subscript.value != int64_t(k) || subscript.high + 1 != shape[k])
      return false;
  }
  return true;
}

std::vector<Expr> subexpressions(Expr root) {
  return post_order(std::span<const Expr>(&root, 1), [](Expr e) -> const auto& { return e->operands; });
}

std::vector<Array> arrays_read(Expr e) {
  std::vector<Array> arrays;
  for (Expr node : subexpressions(e)) {
    if (node->array) arrays.push_back(node->array);
    add_tables(node->indices, arrays);
  }
  return without_repeats(std::move(arrays));
}

std::vector<Array> arrays_read(Array array) {
  std::vector<Array> arrays;
  if (array->body) arrays = arrays_read(array->body);
  add_tables(array->target, arrays);
  add_tables(array->run, arrays);
  if (array->loop) {
    arrays = arrays_read(array->loop->trips);
    for (const Carry& carry : array->loop->carries) arrays.push_back(carry.initial);
    for (const Carry& carry : array->loop->carries) {
      arrays.push_back(carry.next);
      add_tables(carry.position, arrays);
    }
  }
  return without_repeats(std::move(arrays));
}

std::vector<Array> reachable(std::span<const Array> roots) {
  return reachable(roots, [](Array) { return true; });
}

std::vector<Array> reachable(std::span<const Array> roots, const std::function<bool(Array)>& enters) {
  const auto entered = [&](std::vector<Array> arrays) {
    std::erase_if(arrays, std::not_fn(enters));
    return arrays;
  };
  std::unordered_set<Loop> loops;  // the results of one loop all read the same arrays
  return post_order<Array>(entered({roots.begin(), roots.end()}), [&](Array array) {
    return array->loop && !loops.insert(array->loop).second ? std::vector<Array>{}
                                                            : entered(arrays_read(array));
  });
}

std::vector<Array> loop_body(Loop loop) {
  std::vector<Array> roots;
  roots.reserve(loop->carries.size());
  for (const Carry& carry : loop->carries) roots.push_back(carry.next);
  // An array that varies with an inner loop alone is reached only through that loop's result.
  return reachable(roots, [&](Array array) { return array->loops >> loop->depth != 0; });
}

std::vector<Array> reachable(const Graph& graph) {
  std::vector<Array> roots;
  roots.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) roots.push_back(output.value);
  return reachable(roots);
}

}  // namespace settle::ir

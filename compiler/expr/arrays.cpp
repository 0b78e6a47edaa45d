// Builds arrays, reads, reductions and loops.
#include <algorithm>

#include "compiler/expr/rewrite.h"

namespace settle::ir {
namespace {

AxisSet set_of(std::span<const Index> indices) {
  AxisSet set = 0;
  for (Index index : indices) set |= index->axes;
  return set;
}

// Renumbers axes from 0, in the order given, to close an expression into an array of its own.
struct Renumbering {
  explicit Renumbering(std::span<const Index> order) {
    for (Index old : order) {
      replacements.resize(std::max(replacements.size(), size_t(old->value) + 1));
      replacements[old->value] = axis(*old->context, int(extents.size()), old->high + 1);
      extents.push_back(old->high + 1);
    }
  }
  std::vector<Index> replacements;
  Shape extents;
};

Expr reduction(Reducer reducer, AxisSet over, Expr body, bool over_batch) {
  std::vector<Index> order = free_axes(body);
  std::ranges::sort(order, {}, [&](Index a) { return std::pair((a->axes & over) != 0, a->value); });
  const auto kept = std::ranges::find_if(order, [&](Index a) { return (a->axes & over) != 0; });
  const Renumbering renumbering(order);
  ArrayNode node;
  node.kind = ArrayKind::Reduce;
  node.domain = renumbering.extents;
  node.shape.assign(node.domain.begin(), node.domain.begin() + (kept - order.begin()));
  node.body = substitute_axes(body, renumbering.replacements);
  node.reducer = reducer;
  node.over_batch = over_batch;
  return read(body->context->intern(std::move(node)), {order.begin(), kept});
}

Expr sum_over(std::span<const Index> over, Expr body, bool over_batch) {
  Context& context = *body->context;
  const AxisSet set = set_of(over);
  const auto varies = [&](Expr e) { return (e->axes & set) != 0 || (over_batch && e->per_sample); };
  const Expr one = constant(context, 1);

  if (body->op == Op::Add && varies(body) && !has_swamping_offset(body)) {
    std::vector<Expr> terms;
    if (body->value != 0) terms.push_back(body->value * sum_over(over, one, over_batch));
    for (size_t k = 0; k < body->operands.size(); ++k) {
      terms.push_back(body->coefficients[k] * sum_over(over, body->operands[k], over_batch));
    }
    return add(context, terms);
  }
  if (body->op == Op::Where && varies(body) && !varies(body->operands[0])) {
    return where(body->operands[0], sum_over(over, body->operands[1], over_batch),
                 sum_over(over, body->operands[2], over_batch));
  }
  if (is_constant(body, 0)) return body;

  std::vector<Expr> inside;
  std::vector<Expr> outside;
  for (Expr factor : factors_of(body)) (varies(factor) ? inside : outside).push_back(factor);
  const Expr rest = multiply(context, inside);
  if (inside.size() == 1 && !outside.empty())
    return multiply(context, outside) * sum_over(over, rest, over_batch);
  double repeats = 1;
  for (Index a : over) repeats *= a->axes & rest->axes ? 1 : double(a->high + 1);
  if (over_batch || !inside.empty()) outside.push_back(reduction(Reducer::Sum, set, rest, over_batch));
  return repeats * multiply(context, outside);
}

// The axis that a subscript is a shift of, if it is one.
Index shifted_axis(Index subscript) {
  const bool is_shift =
      subscript->op == IndexOp::Affine && subscript->coefficients == std::vector<int64_t>{1};
  const Index moving = is_shift ? subscript->operands[0] : subscript;
  return moving->op == IndexOp::Axis ? moving : Index{};
}

// Where each target is a constant or a shifted axis, at most one point lands on an element, and can be found.
Expr as_gather(const Shape& shape, std::span<const Index> target, Expr body) {
  Context& context = *body->context;
  std::vector<Index> replacements(kMaxAxes);
  Expr lands = constant(context, 1);
  const auto require = [&](Op op, Index a, Index b) {
    lands = apply(Op::And, {lands, apply(op, {value_of(a), value_of(b)})});
  };
  for (size_t k = 0; k < shape.size(); ++k) {
    const Index element = axis(context, int(k), shape[k]);
    const Index moving = shifted_axis(target[k]);
    if (!moving && target[k]->axes) return {};
    if (!moving || replacements[moving->value]) {
      require(Op::Equal, element, substitute_axes(target[k], replacements));
      continue;
    }
    replacements[moving->value] = element + -target[k]->low;
    require(Op::LessEqual, index(context, target[k]->low), element);
    require(Op::LessEqual, element, index(context, target[k]->high));
  }
  return where(lands, substitute_axes(body, replacements), constant(context, 0));
}

bool is_sorted_copy(Expr e) {
  return !e->per_sample && !are_distinct_axes(e->indices) &&
         std::ranges::any_of(arrays_read(e), [](Array a) { return a->kind == ArrayKind::Sort; });
}

// Reading such a map costs as much as working it out.
bool is_trivial(Expr body) {
  const Expr rest = split_content(body).second;
  return !rest || ((rest->op == Op::Read || rest->op == Op::IndexValue) && !is_sorted_copy(rest));
}

Array leaf(Context& context, ArrayKind kind, Shape shape, auto fill) {
  ArrayNode node;
  node.kind = kind;
  node.shape = std::move(shape);
  fill(node);
  return context.intern(std::move(node));
}

}  // namespace

Expr read(Array array, std::vector<Index> subscripts) {
  if (array->kind == ArrayKind::Map && is_trivial(array->body))
    return substitute_axes(array->body, subscripts);
  ExprNode node;
  node.op = Op::Read;
  node.array = array;
  node.indices = std::move(subscripts);
  return array->context->intern(std::move(node));
}

Expr read(Array array) { return read(array, axes(*array->context, array->shape)); }

Expr reduce(Reducer reducer, std::span<const Index> over, Expr body) {
  const AxisSet set = set_of(over);
  if (reducer == Reducer::Sum) return sum_over(over, body, false);
  return body->axes & set ? reduction(reducer, set, body, false) : body;
}

Expr batch_sum(std::span<const Index> over, Expr body) { return sum_over(over, body, true); }

Expr scatter(const Shape& shape, std::span<const Index> target, std::span<const Index> domain, Expr body) {
  Context& context = *body->context;
  const AxisSet placing = set_of(target);
  std::vector<Index> placed;
  std::vector<Index> summed;
  for (Index a : domain) (a->axes & placing ? placed : summed).push_back(a);
  std::ranges::sort(placed, {}, [](Index a) { return a->value; });

  // The targets' axes go first, in the targets' order, so that a sum has the layout of the array that it
  // fills.
  std::vector<Index> order;
  for (Index subscript : target) {
    for (Index a : placed) {
      if ((a->axes & subscript->axes) && std::ranges::count(order, a) == 0) order.push_back(a);
    }
  }
  order.insert(order.end(), summed.begin(), summed.end());
  const Renumbering renumbering(order);
  for (Index& a : summed) a = substitute_axes(a, renumbering.replacements);
  const Expr value = sum(summed, substitute_axes(body, renumbering.replacements));

  ArrayNode node;
  for (Index subscript : target) node.target.push_back(substitute_axes(subscript, renumbering.replacements));
  if (const Expr gather = as_gather(shape, node.target, value)) return gather;
  const auto [content, rest] = split_content(value);
  if (content == 0 && !rest) return value;
  node.kind = ArrayKind::Scatter;
  node.shape = shape;
  node.domain.assign(renumbering.extents.begin(), renumbering.extents.begin() + std::ssize(placed));
  node.body = rest ? rest : constant(context, 1);
  return content * read(context.intern(std::move(node)));
}

Array variable(Context& context, std::string name, Role role, Shape shape, bool per_sample) {
  return leaf(context, ArrayKind::Variable, std::move(shape), [&](ArrayNode& node) {
    node.name = std::move(name);
    node.role = role;
    node.per_sample = per_sample;
  });
}

Array constant_array(Context& context, Shape shape, std::vector<double> data) {
  return leaf(context, ArrayKind::Constant, std::move(shape),
              [&](ArrayNode& node) { node.data = std::move(data); });
}

Array map(Shape shape, Expr body) {
  if (body->op == Op::Read && body->array->shape == shape && is_identity(body->indices, shape))
    return body->array;
  return leaf(*body->context, ArrayKind::Map, std::move(shape), [&](ArrayNode& node) {
    node.domain = node.shape;
    node.body = body;
  });
}

Expr enclose(Expr e) {
  // The map follows the layout of an array that it reads, where one has all of its axes.
  std::vector<Index> order = free_axes(e);
  for (Expr node : order.size() > 1 ? subexpressions(e) : std::vector<Expr>{}) {
    if (node->op != Op::Read || node->axes != e->axes) continue;
    const auto place = [&](Index a) {
      return std::ranges::find_if(node->indices, [&](Index i) { return (i->axes & a->axes) != 0; });
    };
    std::ranges::sort(order, {}, [&](Index a) { return std::pair(place(a), a->value); });
    break;
  }
  const Renumbering renumbering(order);
  return read(map(renumbering.extents, substitute_axes(e, renumbering.replacements)), order);
}

Array sort_by(Index key, int64_t points, int64_t keys) {
  return leaf(*key->context, ArrayKind::Sort, {keys + 1 + points}, [&](ArrayNode& node) {
    ExprNode value;
    value.op = Op::IndexValue;
    value.indices = {key};
    node.domain = {points};
    node.body = key->context->intern(std::move(value));
  });
}

Index sorted_point(Array sort, Index position) {
  return lookup(sort, {position + (key_count(sort) + 1)}, sort->domain[0]);
}

Array sum_of_runs(Shape shape, Array sort, Expr body) {
  const int64_t points = sort->domain[0];
  const Index key = axis(*sort->context, 0, shape[0]);
  return leaf(*sort->context, ArrayKind::Reduce, std::move(shape), [&](ArrayNode& node) {
    node.domain = node.shape;
    node.domain.push_back(points);
    node.body = body;
    node.run = {lookup(sort, {key}, points + 1), lookup(sort, {key + 1}, points + 1)};
  });
}

Array filled(Context& context, Shape shape, double value) {
  return map(std::move(shape), constant(context, value));
}

Array carried(Context& context, int depth, int slot, Shape shape) {
  return leaf(context, ArrayKind::Carried, std::move(shape), [&](ArrayNode& node) {
    node.depth = depth;
    node.slot = slot;
    node.per_sample = true;
  });
}

Loop loop(int depth, Expr trips, std::vector<Carry> carries, int active) {
  LoopNode node;
  node.depth = depth;
  node.trips = trips;
  node.carries = std::move(carries);
  node.active = active;
  return trips->context->intern(std::move(node));
}

Array result(Loop loop, int slot) {
  return leaf(*loop->context, ArrayKind::Result, loop->carries[slot].initial->shape, [&](ArrayNode& node) {
    node.loop = loop;
    node.slot = slot;
  });
}

Array carried(Loop loop, int slot) {
  return carried(*loop->context, loop->depth, slot, loop->carries[slot].initial->shape);
}

}  // namespace settle::ir

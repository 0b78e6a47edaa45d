// Makes nodes. Every function simplifies as it builds (see simplify.cpp), so no unsimplified node exists.
#pragma once

#include <span>

#include "compiler/expr/context.h"

namespace settle::ir {

// Indices.
Index index(Context& context, int64_t value);
Index axis(Context& context, int position, int64_t extent);
std::vector<Index> axes(Context& context, const Shape& extents, int first_position = 0);
Index counter(Context& context, int depth);
Index lookup(Array table, std::vector<Index> subscripts, int64_t bound);
Index quotient(Index a, int64_t divisor);
Index remainder(Index a, int64_t divisor);
Index shuffle(Array key, int64_t stream, Index position, Index step, int64_t size);
Index operator+(Index a, Index b);
Index operator+(Index a, int64_t b);
Index operator*(int64_t a, Index b);
// The row-major position of an element.
Index flat_index(Context& context, const Shape& shape, std::span<const Index> subscripts);

// Scalars.
Expr constant(Context& context, double value);
inline Expr number(Expr like, double value) { return constant(*like->context, value); }
Expr value_of(Index index);
Expr read(Array array, std::vector<Index> subscripts);
Expr read(Array array);  // at axes 0, 1, ...
Expr add(Context& context, std::span<const Expr> terms);
Expr multiply(Context& context, std::span<const Expr> factors);
Expr power(Expr base, Rational exponent);
// Any Op from Pow to Where, and the two on pairs.
Expr apply(Op op, std::vector<Expr> operands);
Expr where(Expr condition, Expr then, Expr otherwise);
Expr uniform(Array key, int64_t stream, Index element, Index step);

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
Expr operator-(Expr a);
Expr operator+(Expr a, double b);
Expr operator-(double a, Expr b);
Expr operator*(double a, Expr b);

// The reduction of `body` over some Axis indices, as an expression in its other axes. A sum is split into its
// terms, and factors that it does not range over are moved out of it.
Expr reduce(Reducer reducer, std::span<const Index> over, Expr body);
inline Expr sum(std::span<const Index> over, Expr body) { return reduce(Reducer::Sum, over, body); }
// The same, over the batch too.
Expr batch_sum(std::span<const Index> over, Expr body);
// An expression in axes(shape): at each element, the sum of `body` over the points of `domain` (Axis indices)
// whose `target` is that element. It is a plain sum where the targets are distinct axes, else a Scatter.
Expr scatter(const Shape& shape, std::span<const Index> target, std::span<const Index> domain, Expr body);

// Arrays.
Array variable(Context& context, std::string name, Role role, Shape shape, bool per_sample);
Array constant_array(Context& context, Shape shape, std::vector<double> data);
Array map(Shape shape, Expr body);  // map(a->shape, read(a)) is a
// The same value, read from a map of its own over the axes that it names.
Expr enclose(Expr e);
// `key` is in axis 0, which runs over the points, and is clamped to 0..keys - 1.
Array sort_by(Index key, int64_t points, int64_t keys);
inline int64_t key_count(Array sort) { return sort->shape[0] - sort->domain[0] - 1; }
Index sorted_point(Array sort, Index position);
// At each element, the sum of `body` over the positions in the run of the key that is its first subscript.
// The position is the axis after those of `shape`.
Array sum_of_runs(Shape shape, Array sort, Expr body);
Array filled(Context& context, Shape shape, double value);
Array carried(Context& context, int depth, int slot, Shape shape);
Loop loop(int depth, Expr trips, std::vector<Carry> carries, int active = -1);
Array result(Loop loop, int slot);
Array carried(Loop loop, int slot);

// `e` as a number times the rest, which is null for a Constant. 2a - 2b gives 2 and a - b.
std::pair<double, Expr> split_content(Expr e);
// Whether a sum must not be taken apart, as its other terms may be what cancels its offset.
bool has_swamping_offset(Expr e);
// The operands of a product; anything else is its own one factor.
std::vector<Expr> factors_of(Expr e);
// Whether `e` is a comparison or a logical operation.
bool is_truth(Expr e);

// The same node with other children.
Expr with_operands(Expr e, std::vector<Expr> operands);
// The value of `op`, from Pow to Where or on pairs, for plain numbers.
double fold(Op op, std::span<const double> operands);
double fold_power(double base, Rational exponent);

}  // namespace settle::ir

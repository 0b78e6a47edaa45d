// Passes over the graph. Each gives a graph with the same outputs, equal up to rounding.
//
// Some optimisations need no pass. Equal arrays are one node, a dead array is unreachable, and an array is
// worked out in the outermost loop that it varies with.
#pragma once

#include "compiler/expr/expr.h"

namespace settle::passes {

// Whether a pass has left a graph as it was.
bool same_outputs(const ir::Graph& a, const ir::Graph& b);

// Where a loop reads one slice of an array that it works out anew on each trip, works out that slice alone.
ir::Graph slice_reads(const ir::Graph& graph);

// Writes out short loops, so that starting zeros propagate, and steps and phases share equal arrays.
ir::Graph unroll_loops(const ir::Graph& graph);

// Removes carries that never change, that always equal another, or that nothing needs.
ir::Graph trim_loops(const ir::Graph& graph);

// Where one trip of a loop works out a reduction that the next trip would work out again, carries it over.
ir::Graph carry_forward(const ir::Graph& graph);

// Moves each map that has one reader into that reader, so that the passes after it see whole sums.
ir::Graph inline_maps(const ir::Graph& graph);

// Where a loop updates an array affinely and reads it only through matrices, carries its coordinates instead,
// and iterates with the matrices' products, such as WᵀW. Does so only where that is less work at this batch.
ir::Graph iterate_in_narrow_space(const ir::Graph& graph, int64_t batch);

// Turns sum(a * x) + sum(a * y) into sum(a * (x + y)), where x + y is the cheaper part.
ir::Graph merge_contractions(const ir::Graph& graph);

// Takes large matrix products in bf16, and of differences wherever an earlier product can serve as a base.
// Loops that run to a tolerance keep their precision. Equal only up to bf16's rounding.
ir::Graph use_pair_products(const ir::Graph& graph);

// Gives an array of its own to each subexpression that takes fewer values than the array around it, or that
// is costly. That hoists invariants, shares subexpressions, and leaves contractions with plain operands.
ir::Graph hoist_subexpressions(const ir::Graph& graph);

// Turns a scatter whose targets are the same at every step into sums over runs of its sorted points. Does so
// only where that repays the sort at this batch. No other pass may follow it.
ir::Graph sort_scatters(const ir::Graph& graph, int64_t batch);

}  // namespace settle::passes

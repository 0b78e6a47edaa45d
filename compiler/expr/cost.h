// Counts of arithmetic, for the passes and the scheduler to weigh their choices by.
#pragma once

#include <functional>

#include "compiler/expr/expr.h"

namespace settle::ir {

// A loop to a tolerance is taken to make 50 trips.
double expected_trips(Loop loop);

// The plain operations that one node is worth, without its operands.
double operation_weight(Expr e);
// Whether that is a polynomial or the like, which is worth keeping for a second reader.
bool is_costly(Expr e);

// Visits each array that has a body, with the number of times that one call works it out.
void for_each_execution(const Graph& graph, const std::function<void(Array, double)>& visit);

// The operations of one call, with each subexpression counted once for each value that it takes.
double count_operations(const Graph& graph, int64_t batch);

}  // namespace settle::ir

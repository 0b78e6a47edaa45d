// The plain f64 interpreter of the indexed IR: slow, simple, and the reference for compiled kernels.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/expr/expr.h"

namespace settle::interpret {

// Row-major arrays by name. A per-sample array has the batch axis first.
using Arrays = std::map<std::string, std::vector<double>>;

inline constexpr int kDoubleBits = 53;

// The outputs of a graph. Throws std::invalid_argument if a variable that it reads is missing from `arrays`,
// or has the wrong size there.
// With fewer `bits`, each operation is rounded to that many, which shows how much rounding matters to each
// output. Whole numbers stay exact, and a loop to a tolerance keeps at least 20 bits. With no more bits than
// f32 has, what would underflow in it is 0.
Arrays interpret(const ir::Graph& graph, const Arrays& arrays, int64_t batch, int bits = kDoubleBits);

// The same for a single array.
std::vector<double> evaluate(ir::Array array, const Arrays& arrays, int64_t batch = 1);

}  // namespace settle::interpret

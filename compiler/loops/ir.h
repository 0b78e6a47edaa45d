// The loop IR: functions of structured loops over explicit vectors, for no machine in particular.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/core/settle_runtime.h"

namespace settle::loops {

// A scalar Integer has 64 bits, and each lane of a vector one has 32. A Pointer is to Reals.
enum class Kind { None, Bool, Integer, Real, Pointer, ArrayTable };

struct Type {
  Kind kind = Kind::None;
  int lanes = 1;
  bool operator==(const Type&) const = default;
};

// The number of a value within its function: parameters first. Each is defined once, and is visible from
// there to the end of its block.
using Value = int;

// Operands are a, b, c... Unless a line says otherwise, they all have the lanes of the result.
enum class Op {
  Constant,   // `integer` for Bool and Integer, `real` for Real; the same in each lane
  Lanes,      // the Integer vector 0, 1, 2...
  Splat,      // scalar a in each lane
  ToReal,     // from Integer or Bool
  ToInteger,  // from a Real that holds a whole number

  // On Integers or Reals. Integer Divide and Remainder take a >= 0 and b > 0. Min and Max pass a NaN on.
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Min,
  Max,
  Less,
  LessEqual,
  Equal,
  NotEqual,  // only NotEqual holds for a NaN
  And,
  Or,
  Not,
  Select,  // a ? b : c. The condition may be a scalar

  // On Reals.
  Negate,
  Abs,
  Sqrt,
  MultiplyAdd,   // a * b + c, fused where the machine can
  Relu,          // a < 0 ? 0 : a
  MaxMagnitude,  // Max, for operands with a clear sign bit
  Exp,
  Log,
  Tanh,
  Sigmoid,
  Softplus,
  Pow,
  InverseRoot,  // a ^ (-1 / integer): infinite at 0, 0 at infinity, NaN below 0
  Uniform,      // settle_uniform(a, b, stream `integer`, c, d), for Real a, b and Integer c, d
  Shuffle,      // settle_shuffle(a, b, stream `integer`, c, d, e), for Real a, b; scalars only
  PackPair,     // a and b rounded to bf16, in the low and high half of an f32's bits
  DotPairAdd,   // c + the dot product of the pairs in a and b

  // Across lanes, in an order that depends on the number of lanes alone.
  SumLanes,
  MaxLanes,       // to a scalar
  LaneBits,       // a scalar Integer, whose bit k is lane k of a Bool
  LowestBit,      // the position of the lowest bit that is set in such an Integer, which must not be 0
  DropLowestBit,  // the Integer without that bit
  ZipLow,
  ZipHigh,  // a0 b0 a1 b1... from the low or the high halves

  // Memory. Offsets count Reals. `count`, where given, is a scalar Integer of any size: only the lanes below
  // it touch memory, and the others load 0.
  ArrayAddress,     // entry `integer` of ArrayTable a
  ConstantAddress,  // Module::constants[integer]
  Allocate,         // `integer` Reals on the stack, aligned to 64 bytes, until the function returns
  Advance,          // pointer a + scalar b
  Load,             // (pointer, scalar offset [, count]): consecutive Reals
  Gather,           // (pointer, vector offsets)
  Store,            // (value, pointer, scalar offset [, count])
  Prefetch,         // (pointer, scalar offset), into the second-level cache; it never faults

  // Variables, the only values that change. Get reads what the variable holds at that point.
  Variable,  // starts as a; has a's type
  Get,       // (variable)
  Set,       // (variable, value)

  // Control.
  For,    // the result runs from a while below b, in steps of `integer`, through `body`
  If,     // runs `body` if scalar a holds
  Break,  // leaves the innermost For; last in its block
  Call,   // Module::functions[integer], an earlier function, on the operands
};

struct Instruction {
  Op op = Op::Constant;
  Type type;
  Value result = -1;
  std::vector<Value> operands;
  int64_t integer = 0;
  double real = 0;
  std::vector<Instruction> body;
  std::string note;  // for a Variable, a For or an address, a name; for a Call, what it computes
};

struct Parameter {
  Type type;
  std::string name;
};

// Returns nothing. Pointer parameters may alias.
struct Function {
  std::string name;
  std::string comment;
  std::vector<Parameter> parameters;
  std::vector<Instruction> body;
  int value_count = 0;
};

// As settle_array.
struct ExternalArray {
  std::string name;
  std::vector<int64_t> shape;
  settle_role role = SETTLE_INPUT;
  bool per_sample = false;
  bool written = false;
};

// As settle_task. The function's parameters are those of settle_task_function.
struct Task {
  int function = 0;
  int64_t items = 0;
  settle_part part = SETTLE_RELAX;
  int stage = 0;
};

// As settle_kernel.
struct Module {
  int real_bytes = 4;
  std::vector<ExternalArray> arrays;
  std::vector<std::vector<double>> constants;
  std::vector<Function> functions;
  std::vector<Task> tasks;
  int64_t row_multiple = 1;
  int64_t tile_rows = 1;
  int64_t shared_bytes = 0;
  int64_t row_bytes = 0;
  int64_t scratch_bytes = 0;
};

// All that scheduling knows of a machine. One with vector_bytes == 0 gets scalar code.
struct Machine {
  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_pair_products = false;  // DotPairAdd is one instruction
  int64_t l1_bytes = 32 << 10;
  int64_t l2_bytes = 512 << 10;
};

}  // namespace settle::loops

// Indexed expressions: the one IR of the derivation and of the graph.
//
// Nodes are immutable and interned in a Context, so equal handles mean equal values. There are no bound
// variables to rename: a reduction is a closed array of its own, which an expression reads, and an index
// names an axis of the enclosing array by its position. Nodes are made by the functions in build.h alone.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dsl/rational.h"

namespace settle::ir {

class Context;
using dsl::Rational;
using Shape = std::vector<int64_t>;

// A nullable reference to an interned node. Handles order by age, so that results never depend on addresses.
template <class Node>
class Handle {
 public:
  Handle() = default;
  explicit Handle(const Node* node) : node_(node) {}
  const Node* operator->() const { return node_; }
  const Node& operator*() const { return *node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Handle&) const = default;
  bool operator<(const Handle& other) const { return id() < other.id(); }
  uint32_t id() const { return node_ ? node_->id : 0; }

 private:
  const Node* node_ = nullptr;
};

using Index = Handle<struct IndexNode>;
using Expr = Handle<struct ExprNode>;
using Array = Handle<struct ArrayNode>;
using Loop = Handle<struct LoopNode>;

constexpr int kMaxAxes = 64;
using AxisSet = uint64_t;

// What a node depends on, worked out when it is interned.
struct Node {
  Context* context = nullptr;
  uint32_t id = 0;
  AxisSet axes = 0;          // a bit for each axis of the enclosing array that it names
  uint32_t loops = 0;        // a bit for the depth of each enclosing loop that it varies with
  bool per_sample = false;   // it differs between samples
  bool after_batch = false;  // it needs a sum over the batch
  bool has_units = false;    // it reads a variable of Role::Unit, at any remove
  bool total = true;         // it is finite wherever the variables are (overflow of sums and products aside)
};

enum class IndexOp {
  Affine,     // value + sum of coefficients[k] * operands[k], none of them Affine
  Axis,       // the axis at position `value`, which runs from 0 to `high`
  Counter,    // the trips made by the loop at depth `value`. Depth 0 is the solver's: the language's `step`
  Lookup,     // table[operands...]
  Quotient,   // operands[0] / value, for operands[0] >= 0
  Remainder,  // operands[0] % value, likewise
  Shuffle,    // settle_shuffle(table[0], table[1], stream `value`, step operands[1], operands[0], high + 1)
};

// A whole number that is the same for every sample, and lies in low..high.
struct IndexNode : Node {
  IndexOp op = IndexOp::Affine;
  int64_t value = 0;
  std::vector<Index> operands;
  std::vector<int64_t> coefficients;
  Array table;
  int64_t low = 0;
  int64_t high = 0;
};

// Truth values are 0 and 1, and a condition holds where it is not 0. Min, Max and Relu pass a NaN on.
enum class Op {
  Constant,    // value
  IndexValue,  // indices[0], as a number
  Read,        // array[indices...]. A subscript out of range is clamped; only an untaken branch has one
  Add,         // value + sum of coefficients[k] * operands[k]. With one operand it is also the scaling
  Multiply,    // the product of two or more operands, none a Constant or a Multiply
  Power,       // operands[0] ^ exponent. NaN for a negative base under a fractional exponent
  Pow,         // operands[0] ^ operands[1], as C's pow
  Min,
  Max,
  Abs,
  Relu,
  Sign,
  Exp,
  Log,
  Tanh,
  Sigmoid,
  Softplus,
  Less,
  LessEqual,
  Equal,
  NotEqual,
  And,
  Or,
  Not,
  Where,     // operands[0] ? operands[1] : operands[2]
  Uniform,   // settle_uniform(operands[0], operands[1], stream `value`, indices[0], indices[1])
  PackPair,  // two numbers rounded to bf16, in one word. Only DotPair may use it
  DotPair,   // the dot product of two packed pairs
};

struct ExprNode : Node {
  Op op = Op::Constant;
  double value = 0;
  Rational exponent;
  std::vector<Expr> operands;
  std::vector<double> coefficients;
  std::vector<Index> indices;
  Array array;
};

enum class ArrayKind {
  Variable,  // given from outside, by name
  Constant,  // data
  Map,       // [axes...] = body
  Reduce,    // [first axes...] = reducer of body over the other axes of domain, and over the batch if
             // over_batch
  Scatter,   // zero, then [target...] += body for all of domain, each axis of which is in a target
  Sort,      // of the points of domain by body, an IndexValue: where each key's run starts, where the last
             // one ends, and then the points
  Carried,   // the current value of carry `slot` of the enclosing loop at `depth`
  Result,    // the last value of carry `slot` of `loop`
};

enum class Role { Parameter, Input, Table, Setting, State, Unit };
enum class Reducer { Sum, Max };

// An array for one sample or, unless per_sample, for all of them.
struct ArrayNode : Node {
  ArrayKind kind = ArrayKind::Variable;
  Shape shape;

  std::string name;
  Role role = Role::Parameter;
  std::vector<double> data;

  Shape domain;  // the extents of the axes that body and target may name
  Expr body;
  Reducer reducer = Reducer::Sum;
  bool over_batch = false;
  std::vector<Index> target;  // clamped like the subscripts of a Read
  // If not empty, the one reduced axis runs only from run[0] up to run[1]. Only the last pass makes runs and
  // sorts, so no Rewriter meets them.
  std::vector<Index> run;

  int depth = 0;
  int slot = 0;
  Loop loop;
};

// One array of a loop's state. Every carry is per sample.
struct Carry {
  Array initial;
  Array next;
  std::vector<Index> position;  // if any, `next` replaces only the slice at these leading subscripts
  bool operator==(const Carry&) const = default;
};

// Replaces every carry by its `next`, all at once, `trips` times.
struct LoopNode : Node {
  int depth = 0;
  Expr trips;  // in constants and settings alone
  std::vector<Carry> carries;
  // If not -1, a scalar carry that is 0 once a sample is done. The body must then leave the sample's results
  // as they are, so a back end is free to go on with that sample or not.
  int active = -1;
};

// What a kernel computes. An output that has the name of a variable replaces it, after all reads of it.
struct Output {
  std::string name;
  Array value;
  bool per_sample = true;  // it has a batch axis, even if its value is the same for all samples
};

struct Graph {
  std::shared_ptr<Context> context;
  std::vector<Output> outputs;
};

int64_t element_count(const Shape& shape);
inline bool is_constant(Expr e, double value) { return e->op == Op::Constant && e->value == value; }
inline bool is_constant(Index i) { return i->op == IndexOp::Affine && i->operands.empty(); }
inline AxisSet first_axes(size_t count) {
  return count >= kMaxAxes ? ~AxisSet{0} : (AxisSet{1} << count) - 1;
}

}  // namespace settle::ir

template <class Node>
struct std::hash<settle::ir::Handle<Node>> {
  size_t operator()(const settle::ir::Handle<Node>& handle) const { return handle.id(); }
};

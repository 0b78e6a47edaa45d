// A checked program: names are resolved, constants folded, functions inlined and subscripts proved in range.
// Degrees are not checked here. An `id` is a place in one of Program's lists.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dsl/diagnostic.h"
#include "dsl/rational.h"

namespace settle::dsl {

using Shape = std::vector<int64_t>;  // empty for a scalar

struct Number {
  double value = 0;
  std::optional<Rational> exact;  // if it is a fraction whose parts are both under 2^31
};

enum class ArrayKind { Input, Param, Table, Unit, Let };

struct ArrayRef {
  ArrayKind kind = ArrayKind::Input;
  int id = 0;
  bool operator==(const ArrayRef&) const = default;
};

// Runs over 0..extent-1. Each is bound in just one place: by a reduction, or on the left of an `=`.
struct IndexVariable {
  std::string name;
  int64_t extent = 0;
  Span span;
};

struct Subscript;

struct SubscriptTerm {
  enum class Kind { Index, Step, Lookup };
  Kind kind = Kind::Index;
  int64_t coefficient = 1;            // never 0
  int id = 0;                         // of the index, or of the table
  std::vector<Subscript> subscripts;  // of the table
};

// constant + the sum of the terms. It can be out of range only in a branch that `where` does not take.
struct Subscript {
  int64_t constant = 0;
  std::vector<SubscriptTerm> terms;
  Span span;
};

// Truth values are 0 and 1, and a condition holds where it is not 0.
enum class Op {
  Number,  // number, which is finite
  Index,   // the value of indices[0]
  Step,
  Read,  // array[subscripts...], of any kind of array
  Grad,  // the derivative of the phase's energy by array[subscripts...], which is a unit
  // One operand.
  Negate,
  Not,
  Abs,
  Relu,
  Sqrt,
  Exp,
  Log,
  Tanh,
  Sigmoid,
  Softplus,
  // Two operands.
  Add,
  Subtract,
  Multiply,
  Divide,
  Power,
  Min,
  Max,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
  And,
  Or,
  Where,  // operands[0] ? operands[1] : operands[2]
  // Of operands[0], over all of `indices`.
  Sum,
  MaxOver,
  LogSumExp,
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

// Inlining shares the arguments of a `fn`, so this is a DAG: a walk should remember the nodes it has seen.
// The root of an inlined body has the span of the call.
struct Expr {
  Op op = Op::Number;
  Span span;
  Number number;
  std::vector<ExprPtr> operands;
  ArrayRef array;
  std::vector<Subscript> subscripts;
  std::vector<int> indices;
  int depth = 1;     // of the longest path down from here, through lets too
  int64_t size = 1;  // the nodes from here down if none were shared, not counting those of lets
};

struct Constant {
  std::string name;
  Number number;  // after -D
  Span span;
};

// What all arrays have. Their names are distinct.
struct Declaration {
  std::string name;
  Shape shape;
  Span span;  // of the name
};

struct Input : Declaration {};

// normal(mean, deviation), uniform(low, high), bernoulli(probability)
enum class Distribution { Normal, Uniform, Bernoulli };

struct Param : Declaration {
  std::optional<Distribution> distribution;  // zero without one
  std::vector<double> arguments;
  // These three are over the last two axes; the first two need them to be equal.
  bool symmetric = false;
  bool hollow = false;
  std::optional<double> spectral;
  bool nonnegative = false;
  bool frozen = false;
  double lr_scale = 1;
};

// Whole numbers in 0..bound-1, the same for every sample.
struct Table : Declaration {
  int64_t bound = 0;
};

struct Unit : Declaration {
  int pair = -1;  // its id, if the array is one of a pair
};

// (T x)[first] = p * second + diagonal * first, and (T x)[second] = q * first + diagonal * second.
struct Pair {
  int first = 0;  // ids of units
  int second = 0;
  Rational p{1};
  Rational q{1};
  double diagonal = 0;
  Span span;
};

// It reads only lets that come before it.
struct Let : Declaration {
  std::vector<int> indices;  // one for each axis
  ExprPtr body;
};

// One `potential`, `error` or `energy` statement.
struct Term {
  ExprPtr value;
  bool held = false;  // only an error
  Span span;          // of the statement
};

// A rule, a clamp or a start: unit[indices...] = value, or ~ distribution(arguments...).
// `start all` becomes one of these for each array.
struct Assignment {
  int unit = 0;
  // One for each axis, even if none was written. Only a start may have an extent less than the array's.
  std::vector<int> indices;
  ExprPtr value;                             // null if it is drawn
  std::optional<Distribution> distribution;  // never in a clamp
  std::vector<ExprPtr> arguments;
  Span span;
};

enum class Method { Default, Damped, Sweep, Anderson, Newton };
enum class Visit { Whole, Each, Shuffled };

struct OrderEntry {
  int unit = 0;
  Visit visit = Visit::Whole;
  Span span;
};

// `steps` excludes `tol` and `max_steps`. With none of them, run to a tolerance that suits the precision.
struct Solver {
  Method method = Method::Default;  // Default: there is no `solve` line
  double rate = 1;
  std::optional<int64_t> steps;
  std::optional<double> tol;
  std::optional<int64_t> max_steps;
  std::optional<int> memory;  // Anderson's history, or the size of Newton's Krylov space
  std::vector<OrderEntry>
      order;  // only for Sweep, and may be empty. It may name an array twice, or a clamped one
  Span span;
};

struct UnitRate {
  int unit = 0;
  double rate = 1;
  Span span;
};

// Everything that holds in a phase: what the top level says comes first, and is already merged in.
struct Phase {
  std::string name;
  Span span;
  std::optional<int> from;  // an earlier phase, whose result replaces the top-level starts
  bool from_last = false;   // its own result of the update before replaces `starts`; `from` is then empty
  std::vector<Term> potentials;
  std::vector<Term> errors;
  std::vector<Term> energies;
  std::vector<Assignment> rules;   // at most one for an array
  std::vector<Assignment> clamps;  // likewise. Their values name no unit
  std::vector<Assignment> starts;  // in order
  Solver solver;
  std::optional<int64_t>
      proved_steps;             // if a subscript names `step`: for how many it is known to be in range
  std::vector<UnitRate> rates;  // at most one for an array, in place of solver.rate
};

enum class OptimizerKind { Sgd, Adam, AdamW, Normalized };
enum class Schedule { Constant, Linear, Cosine };

struct Optimizer {
  OptimizerKind kind = OptimizerKind::Sgd;
  double lr = 0;
  double decay = 0;  // decoupled
  Schedule schedule = Schedule::Constant;
  double momentum = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
};

struct Learn {
  bool maximize = false;
  std::vector<double> weights;  // follows Program::phases; 0 for one that takes no part
  Optimizer optimizer;
  Span span;
};

// Defaults for the command line.
struct Train {
  std::optional<int64_t> epochs;
  std::optional<int64_t> batch;
  bool shuffle = true;
  std::string data;  // the name of a built-in data set, or empty
  std::vector<int> classes;
  int64_t validation = 0;  // training samples that are held out
  int shift = 0;           // images are moved at random by up to this many pixels
  Span span;
};

struct Report {
  enum class Kind { Accuracy, Value };
  Kind kind = Kind::Value;
  std::string name;  // distinct; "accuracy" unless the program names it otherwise
  int phase = 0;
  bool each_step = false;
  // Accuracy: 1 where these two, which have the same single axis, are greatest at the same place.
  ArrayRef scores;
  ArrayRef label;
  // Value: [indices...] = value.
  Shape shape;
  std::vector<int> indices;
  ExprPtr value;
  Span span;
};

struct Program {
  Sources sources;
  std::vector<Diagnostic> warnings;
  std::vector<Constant> constants;
  std::vector<IndexVariable> indices;
  std::vector<Input> inputs;
  std::vector<Param> params;
  std::vector<Table> tables;
  std::vector<Unit> units;
  std::vector<Pair> pairs;
  std::vector<Let> lets;
  Rational slack{1};  // τ. Anything but 1 comes from a `slack` statement
  Span slack_span;
  std::vector<Phase> phases;  // at least one
  std::optional<Learn> learn;
  Train train;
  std::vector<Report> reports;

  const Declaration& declaration(ArrayRef array) const;
};

// The name of an operation as a program writes it, such as "+" or "tanh".
std::string_view spelling(Op op);

}  // namespace settle::dsl

// What a kernel is asked to compute, and the names of the arrays that it takes and gives.
//
//   NAME                    a parameter, an input or an index table of the program
//   start/UNIT              input: starting values
//   held/PHASE/UNIT         input: what a held error induces, under `freeze_held`
//   random/key              input [2]: settle_random_key(seed, update, sample), if anything is drawn
//   random/order            setting [2]: a key for the whole batch, if an order is shuffled
//   rate/PHASE, rate/PHASE/UNIT, tol/PHASE, max_steps/PHASE, learn/OPTION
//                           settings, whose values come with the graph. A schedule changes learn/lr
//   learn/batch_scale       setting: 1 / the samples in the batch, on all machines together
//   optimizer/...           state, for all samples
//   chain/...               state, for each place in the batch: what `from last` starts at
//   status/PHASE, steps/PHASE, objective/PHASE     outputs, for each sample and each phase that was run.
//                                                  Training gives no objective, and a residual only under
//                                                  `tol`
//   residual/PHASE, culprit/PHASE                  the same: the worst relative residual, and the place in
//                                                  Model::units of the array that has it (or
//                                                  SETTLE_CULPRIT_QUADRATURE)
//   fault_step/PHASE        output under `watch_steps`: the first step that was not finite, or the last
//   unit/PHASE/UNIT, F/UNIT, report/NAME, input_gradient/INPUT       outputs, for each sample
//   trace/PHASE/UNIT [steps, ...], residuals/PHASE/UNIT [steps]      the same, under `trace_steps`
//   gradient/PARAMETER      output: summed over the samples whose phases all ended well, times
//                           learn/batch_scale, and projected. Goal::Update takes it as a setting
//   cotangent/OUTPUT        input of Goal::Pullback. Its gradient/PARAMETER is a plain sum over the samples
//
// A kernel lists only the arrays that it uses.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/derive/model.h"

namespace settle::graph {

inline constexpr int64_t kDefaultStepLimit = 1000;

enum class Precision { F32, F64, BF16 };

enum class Goal {
  Apply,     // F of `phase` at the starting values
  Relax,     // `phase`, after those that it starts from: its units, residual, objective and reports
  Evaluate,  // each report that is not made at each step, with the status and residual of its phase
  Gradient,  // the gradient of the weighted phases of `learn` (not negated to maximise)
  Update,    // one step of the optimiser, from given gradients
  Train,     // Gradient and Update in one
  Pullback,  // the gradient by `sources` of the `outputs` of `phase`, times their cotangents
};

struct Request {
  Goal goal = Goal::Relax;
  Precision precision = Precision::F32;
  int phase = 0;
  // Places in Model::units that have a start/UNIT input. It holds for phases that start from no other.
  std::vector<int> loaded_units;
  bool parameter_gradients = false;  // Relax gives the gradient of the phase's objective too
  bool input_gradients = false;      // Relax and Gradient give that with respect to the inputs too
  bool objectives = false;           // Gradient gives each weighted phase's objective, and every residual
  bool freeze_held = false;          // in `phase`; its held inputs are outputs (held_value/PHASE/UNIT) if not
  int trace_steps = 0;               // Relax records this many of the phase's first steps
  bool watch_steps = false;          // phases of fixed steps give fault_step/PHASE
  std::optional<dsl::Solver> solver;  // replaces that of every phase
  // Reports of `phase`, or "objective". They make it a layer, whose parameters are the caller's and so are
  // made `symmetric` and `hollow` as they are read.
  std::vector<std::string> outputs;
  std::set<std::string> sources;  // parameters, inputs and start/UNIT
};

struct Job {
  ir::Graph graph;
  std::map<std::string, double> settings;  // what the program gives each scalar setting
};

// Throws dsl::CompileError where the program cannot serve the request.
Job build_job(const derive::Model& model, const Request& request);

}  // namespace settle::graph

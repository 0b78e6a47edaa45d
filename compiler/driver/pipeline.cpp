#include "compiler/driver/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/expr/cost.h"
#include "compiler/expr/print.h"
#include "compiler/expr/verify.h"
#include "compiler/loops/verify.h"
#include "compiler/passes/passes.h"
#include "compiler/schedule/schedule.h"

namespace settle::driver {
namespace {

using ir::Graph;

struct Pass {
  const char* name;
  Graph (*run)(const Graph& graph, const graph::Request& request, const Options& options);
};

template <Graph (*pass)(const Graph&)>
Graph plain(const Graph& graph, const graph::Request& /*request*/, const Options& /*options*/) {
  return pass(graph);
}

constexpr Pass kPasses[] = {
    {"slice", plain<passes::slice_reads>},
    // Before unrolling, so that a loop is judged short by what is left of it.
    {"trim", plain<passes::trim_loops>},
    // Before unrolling too, as it needs the loop.
    {"gram",
     [](const Graph& graph, const graph::Request&, const Options& options) {
       return passes::iterate_in_narrow_space(graph, options.expected_batch);
     }},
    {"unroll", plain<passes::unroll_loops>},
    // Before inlining, which would leave the two trips' reductions unlike.
    {"carry", plain<passes::carry_forward>},
    // The two passes after it look for products within one sum.
    {"inline", plain<passes::inline_maps>},
    {"merge", plain<passes::merge_contractions>},
    // After merging, which would not see through pairs.
    {"bf16",
     [](const Graph& graph, const graph::Request& request, const Options&) {
       return request.precision == graph::Precision::BF16 ? passes::use_pair_products(graph) : graph;
     }},
    // Late, as it undoes inlining wherever that repeats work.
    {"hoist", plain<passes::hoist_subexpressions>},
    // Last, as no other pass knows of runs.
    {"sort", [](const Graph& graph, const graph::Request&,
                const Options& options) { return passes::sort_scatters(graph, options.expected_batch); }},
};

struct Switch {
  const char* name;
  bool schedule::Options::* flag;
};

constexpr Switch kSwitches[] = {
    {"sample-lanes", &schedule::Options::sample_lanes},
    {"unit-lanes", &schedule::Options::unit_lanes},
    {"fuse", &schedule::Options::fuse},
    {"tile", &schedule::Options::tile},
    {"pack", &schedule::Options::pack},
    {"skip-zeros", &schedule::Options::skip_zeros},
    {"split-phases", &schedule::Options::split_phases},
    {"compact", &schedule::Options::compact},
};

}  // namespace

std::vector<std::string> optimisation_names() {
  std::vector<std::string> names;
  for (const Pass& pass : kPasses) names.emplace_back(pass.name);
  for (const Switch& option : kSwitches) names.emplace_back(option.name);
  return names;
}

Lowered lower(const derive::Model& model, const graph::Request& request, const Options& options) {
  return lower(graph::build_job(model, request), request, options);
}

Lowered lower(graph::Job job, const graph::Request& request, const Options& options) {
  Lowered lowered{std::move(job)};
  Graph& graph = lowered.job.graph;
  ir::verify(graph);
  lowered.operations = ir::count_operations(graph, options.expected_batch);
  for (const Pass& pass : kPasses) {
    if (options.disabled.contains(pass.name)) continue;
    Graph rewritten = pass.run(graph, request, options);
    if (passes::same_outputs(rewritten, graph)) continue;
    graph = std::move(rewritten);
    ir::verify(graph);
    const double operations = ir::count_operations(graph, options.expected_batch);
    lowered.rewrites.push_back({pass.name, std::exchange(lowered.operations, operations), operations});
  }

  schedule::Options scheduling{options.machine, request.precision == graph::Precision::F64 ? 8 : 4,
                               std::max<int64_t>(options.expected_batch, 1), options.sparse_inputs};
  for (const Switch& option : kSwitches) scheduling.*option.flag = !options.disabled.contains(option.name);
  lowered.module = schedule::schedule(graph, scheduling);
  loops::verify(lowered.module);
  return lowered;
}

std::string print_graph(const Lowered& lowered) {
  return fmt::format("# {:.0f} operations in a call\n{}", lowered.operations, ir::print(lowered.job.graph));
}

}  // namespace settle::driver

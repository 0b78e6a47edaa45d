// That each pass fires and what it saves, what generated code holds, and how the compiler's work grows.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "compiler/backend/backend.h"
#include "compiler/derive/derive.h"
#include "compiler/driver/pipeline.h"
#include "compiler/expr/rewrite.h"
#include "compiler/interpret/interpret.h"
#include "compiler/loops/print.h"
#include "dsl/limits.h"
#include "dsl/load.h"
#include "tests/compiler/programs.h"
#include "tests/compiler/trial.h"
#include "tests/support/golden.h"

namespace settle::test {
namespace {

using graph::Goal;

// For a plain 128-bit machine, so that nothing here depends on the one that runs the test.
driver::Lowered lower(const std::string& source, const graph::Request& request,
                      const std::set<std::string>& disabled = {}, const dsl::Defines& defines = {}) {
  return driver::lower(derive::derive_model(dsl::load_text(source, "<text>", defines)), request,
                       {.expected_batch = 32, .disabled = disabled});
}

int64_t instructions(const driver::Lowered& lowered) {
  int64_t count = 0;
  for (const loops::Function& function : lowered.module.functions)
    count += loops::instruction_count(function);
  return count;
}

bool has(const driver::Lowered& lowered, auto is_wanted) {
  return std::ranges::any_of(ir::reachable(lowered.job.graph), is_wanted);
}

TEST_CASE("each pass saves the work that it is there to save") {
  struct Saving {
    const char* pass;
    const char* source;
    Goal goal;
    double least_factor;
  };
  const char* costly_invariant =
      "input x[8]\nunit z[8]\nrule z[i] = abs(z[i]) / 2 + softplus(x[i])\nsolve damped(steps = 40)";
  const char* from_zero =
      "input x[32]\nparam W[32, 32]\nunit z[32]\nrule z[j] = x[j] + sum(i: W[i, j] * z[i])\nsolve "
      "damped(steps = 2)";
  for (const Saving& saving : {Saving{"slice", kHopfield, Goal::Relax, 2},
                               {"trim", kTwinPhases, Goal::Gradient, 1.05},
                               {"gram", kWideAndNarrow, Goal::Gradient, 3},
                               {"unroll", from_zero, Goal::Relax, 1.4},
                               {"carry", kReadTwice, Goal::Relax, 1.15},
                               {"merge", kOneMatrixTwice, Goal::Relax, 1.7},
                               {"hoist", costly_invariant, Goal::Relax, 5}}) {
    INFO(std::string(saving.pass));
    const driver::Lowered lowered = lower(saving.source, {.goal = saving.goal});
    const auto record = std::ranges::find(lowered.rewrites, saving.pass, &driver::RewriteRecord::pass);
    REQUIRE(record != lowered.rewrites.end());
    CHECK(record->operations_before >= saving.least_factor * record->operations_after);
  }
}

TEST_CASE("the Gram rewrite leaves a loop alone where it would add work") {
  const driver::Lowered lowered = lower(kWideAndNarrow, {.goal = Goal::Gradient}, {}, {{"n", "2"}});
  CHECK(std::ranges::count(lowered.rewrites, "gram", &driver::RewriteRecord::pass) == 0);
}

TEST_CASE("inlining leaves fewer arrays") {
  const auto arrays = [](const driver::Lowered& lowered) { return ir::reachable(lowered.job.graph).size(); };
  CHECK(arrays(lower(kTwinPhases, {}, {"hoist"})) < arrays(lower(kTwinPhases, {}, {"hoist", "inline"})));
}

TEST_CASE("bf16 takes large products alone, and none in a loop to a tolerance") {
  const auto is_pair_product = [](ir::Array array) {
    return array->body && array->body->op == ir::Op::DotPair;
  };
  const graph::Request request{.goal = Goal::Evaluate, .precision = graph::Precision::BF16};
  const std::string source = std::string(kTwoLayers) + "report r = z[0]";
  CHECK(has(lower(source, request), is_pair_product));
  CHECK(!has(lower(source, request, {}, {{"n", "8"}}), is_pair_product));
  CHECK(!has(lower(kHopfield, {.precision = graph::Precision::BF16}, {}, {{"n", "48"}}), is_pair_product));
}

TEST_CASE("each stage's dump") {
  check_goldens(SETTLE_SOURCE_DIR "/tests/compiler/golden/graph.txt", [](const std::string& source) {
    return driver::print_graph(lower(source, {.goal = Goal::Gradient}));
  });
  check_goldens(SETTLE_SOURCE_DIR "/tests/compiler/golden/loops.txt", [](const std::string& source) {
    return loops::print(lower(source, {.goal = Goal::Apply}).module);
  });
}

TEST_CASE("generated code calls no library") {
  const std::string source =
      "input x[17]\nunit z[17]\nrule z[i] ~ normal(exp(x[i]) + log(x[i]) + tanh(z[i]) + sigmoid(x[i]) + "
      "softplus(z[i]), "
      "x[i]^z[i] + x[i]^(2/3) + sqrt(x[i]))\nsolve sweep(steps = 12, order = [shuffled(z)])";
  for (const auto precision : {graph::Precision::F32, graph::Precision::F64}) {
    const loops::Module module = lower(source, {.precision = precision}).module;
    for (const char* triple : {"x86_64-linux-gnu", "aarch64-linux-gnu"}) {
      const std::string text = backend::emit_assembly({{"kernel", &module}}, backend::make_target(triple));
      const std::regex call(R"(\t(?:callq|bl)\t(\S+))");
      int calls = 0;
      for (std::sregex_iterator found(text.begin(), text.end(), call), end; found != end; ++found, ++calls)
        CHECK_MESSAGE(text.find("\n" + found->str(1) + ":") != std::string::npos, found->str(1));
      CHECK(calls > 0);
    }
  }
}

TEST_CASE("the code for a wider network is no longer") {
  for (const char* source : {kTwoLayers, kWideAndNarrow}) {
    const auto at = [&](const char* width) {
      return instructions(lower(source, {.goal = Goal::Train}, {}, {{"n", width}}));
    };
    CHECK(at("16384") < 1.5 * at("512"));
  }
}

std::string stack_of_layers(int layers, double start = 0.5,
                            const char* solver = "sweep(rate = 0.5, steps = 12)") {
  std::string source = "input z0[8]\n";
  for (int k = 1; k <= layers; ++k) {
    source += fmt::format(
        "param W{0}[8, 8] ~ normal(0, 0.3)\nunit z{0}[8]\nstart z{0} = {2}\n"
        "energy sum(j: (z{0}[j] - sum(i: W{0}[i, j] * tanh(z{1}[i])))^2) / 2\n",
        k, k - 1, start);
  }
  return source + "solve " + solver + "\nlearn minimize main with adam(lr = 0.01, eps = 0.01)";
}

// From zeros, a signal reaches one more layer in each step.
TEST_CASE("the nodes that a compile makes grow in step with the layers, and no task grows long") {
  for (const auto& [start, solver] : {std::pair{0.5, "sweep(rate = 0.5, steps = 12)"},
                                      {0, "sweep(steps = 12)"},
                                      {0, "damped(steps = 12)"}}) {
    const auto sizes = [&](int layers) {
      const driver::Lowered lowered = lower(stack_of_layers(layers, start, solver), {.goal = Goal::Train});
      double longest = 0;  // in calls
      for (const loops::Function& function : lowered.module.functions) {
        const std::string text = loops::print(function);
        const std::regex call(R"(call\[)");
        longest = std::max<double>(longest,
                                   std::distance(std::sregex_iterator(text.begin(), text.end(), call), {}));
      }
      return std::pair(
          ir::variable(*lowered.job.graph.context, "the newest", ir::Role::Input, {}, false).id(), longest);
    };
    const auto [nodes, longest] = sizes(50);
    const auto [more_nodes, longer] = sizes(200);
    CHECK_MESSAGE(more_nodes < 5 * nodes, std::string(solver));
    CHECK_MESSAGE(longer < 2 * longest, std::string(solver));
  }
}

TEST_CASE("the deepest programs that the language allows compile and agree") {
  const std::string head =
      "input x[2]\nparam w[2] ~ normal(0, 1)\nunit z[2]\nlet m0[i] = w[i] * z[i] + x[i]\n";
  const std::string tail =
      "error sum(i: z[i])\nsolve damped(steps = 2)\nlearn minimize main with sgd(lr = 1)";
  std::string nested = "m0[i]";
  std::string lets;
  for (int k = 1; k < dsl::kMaxDepth - 5; ++k) nested = fmt::format("tanh({})", nested);
  const int links = dsl::kMaxDepth / 2 - 5;
  for (int k = 1; k <= links; ++k) lets += fmt::format("let m{}[i] = tanh(m{}[i])\n", k, k - 1);
  for (const std::string& source :
       {fmt::format("{}rule z[i] = {}\n{}", head, nested, tail),
        fmt::format("{}{}rule z[i] = m{}[i]\n{}", head, lets, links, tail), stack_of_layers(200),
        stack_of_layers(40, 0, "damped(rate = 0.5, steps = 45)") + "\nenergy z40[0] * step / 100"}) {
    const Outcome outcome = attempt({.source = source, .goal = Goal::Train, .batch = 2, .expected_batch = 1});
    CHECK_MESSAGE(outcome.kind == Outcome::Kind::Agreed, outcome.text);
  }
}

// Phases that each start from the one before make such a chain.
TEST_CASE("a chain of 40,000 arrays overflows no stack") {
  const auto context = std::make_shared<ir::Context>();
  ir::Array link = ir::variable(*context, "x", ir::Role::Input, {2}, true);
  for (int k = 0; k < 40'000; ++k)
    link = ir::map({2}, ir::apply(ir::Op::Max, {ir::read(link), ir::constant(*context, k)}));
  const driver::Lowered lowered = driver::lower(graph::Job{{context, {{"y", link}}}}, {}, {});
  CHECK(interpret::interpret(lowered.job.graph, {{"x", {0, 1e6}}}, 1).at("y") == std::vector{39'999.0, 1e6});
}

}  // namespace
}  // namespace settle::test

// Network::check must pass what is right, and catch each kind of fault that is planted here.
#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/derive/derive.h"
#include "dsl/load.h"
#include "tools/api/check/parts.h"

namespace settle::test {
namespace {

// z = tanh(W x + z / 2), and nothing reads `spare`.
constexpr const char* kRecurrent = R"(
input x[5]
input target[9]
param W[5, 9] ~ normal(0, 0.3)
param spare[2]
unit z[9]
rule z[j] = tanh(sum(i: x[i] * W[i, j]) + z[j] / 2)
error sum(j: (z[j] - target[j])^2) / 2
solve damped(steps = 12)
learn minimize main with adam(lr = 0.01)
)";

Options plain(Precision precision = Precision::F32) {
  return {.precision = precision, .threads = 1, .cache = false};
}

CheckResult check_text(const std::string& source, const Arrays& arguments = {}) {
  return Network::from_text(source, plain()).check(arguments);
}

bool mentions(const std::vector<std::string>& sentences, const std::string& part) {
  return std::ranges::any_of(sentences,
                             [&](const std::string& text) { return text.find(part) != std::string::npos; });
}

std::vector<derive::Partial> with_a_wrong_tanh(ir::Expr e) {
  std::vector<derive::Partial> partials = derive::partials(e);
  if (e->op == ir::Op::Tanh) partials[0].slope = 1.0 - 0.99 * ir::power(e, 2);
  return partials;
}

// Gives how many it replaced.
int replace_operation(std::vector<loops::Instruction>& body, loops::Op from, loops::Op to) {
  int count = 0;
  for (loops::Instruction& instruction : body) {
    if (instruction.op == from) instruction.op = to, ++count;
    count += replace_operation(instruction.body, from, to);
  }
  return count;
}

TEST_CASE("check passes each case, and decides each gradient") {
  for (const auto& entry : std::filesystem::directory_iterator(SETTLE_SOURCE_DIR "/tests/cases")) {
    if (entry.path().extension() != ".ign") continue;
    INFO(entry.path().string());
    Network network = Network::from_file(entry.path(), plain());
    const Arrays arguments = network.load(std::filesystem::path(entry).replace_extension(".values.json"));
    const CheckResult result = network.check(arguments, {.samples = 2, .entries = 6});
    CHECK_MESSAGE(result.passed(), fmt::to_string(fmt::join(result.failures, "\n")));
    REQUIRE(!result.phases[0].gradients.empty());
    for (const GradientCheck& gradient : result.phases[0].gradients)
      CHECK(gradient.finding == Finding::Passed);
  }
}

TEST_CASE("check probes a large parameter, and names one that gets no gradient") {
  const CheckResult result = check_text(kRecurrent);
  CHECK(result.passed());
  CHECK(result.no_gradient == std::vector<std::string>{"spare"});
  CHECK(result.drawn == std::vector<std::string>{"target", "x"});
  const std::vector<GradientProbe>& probes = result.phases[0].gradients.at(0).probes;
  CHECK(probes.size() == 20);
  CHECK(std::ranges::count(probes, std::optional<int64_t>(), &GradientProbe::entry) == 4);
  for (const GradientProbe& probe : probes)
    CHECK(probe.gradient == doctest::Approx(probe.difference).epsilon(1e-6));
}

TEST_CASE("check catches a derivative rule that is 1% wrong") {
  detail::Engine engine(dsl::load_text(kRecurrent), plain(), {});
  engine.model = derive::derive_model(engine.model.program, with_a_wrong_tanh);
  const CheckResult result = check::check_network(engine, {}, {});
  CHECK(mentions(result.failures, "the intrinsic gradient equation is off"));
  CHECK(mentions(result.failures, "the gradient of W differs from finite differences"));
  CHECK(!mentions(result.failures, "kernel"));
}

TEST_CASE("check catches a wrong instruction in a kernel") {
  struct Fault {
    loops::Op from, to;
    const char* kernel;
  };
  // Only the optimiser takes a square root, so no finite difference could show the second.
  for (const Fault& fault : {Fault{loops::Op::Tanh, loops::Op::Sigmoid, "relax/main"},
                             Fault{loops::Op::Sqrt, loops::Op::Abs, "train"}}) {
    for (const Precision precision : {Precision::F32, Precision::F64}) {
      detail::Engine engine(dsl::load_text(kRecurrent), plain(precision), {});
      int planted = 0;
      const CheckResult result = check::check_network(engine, {}, {.entries = 2}, [&](loops::Module& module) {
        for (loops::Function& function : module.functions)
          planted += replace_operation(function.body, fault.from, fault.to);
      });
      REQUIRE(planted > 0);
      CHECK(mentions(result.failures, fmt::format("the kernel {} differs", fault.kernel)));
      CHECK(result.phases[0].equation->finding == Finding::Passed);
    }
  }
}

TEST_CASE("check measures the spectral radius, and how far the program's own steps fall short") {
  // z = w (1 - 0.8^steps) / 0.2, and the gradient of the energy is -z.
  const CheckResult slow = check_text(
      "param w ~ uniform(1, 2)\nunit z\nenergy 0.1 * z^2 - w * z\n"
      "solve damped(steps = 2)\nlearn minimize main with sgd(lr = 0.1)");
  CHECK(slow.passed());
  CHECK(*slow.phases[0].spectral_radius == doctest::Approx(0.8));
  CHECK(*slow.budget_distance == doctest::Approx(0.64));
  CHECK(mentions(slow.warnings, "64% away"));
  // Its eigenvalues are ±0.6i.
  const CheckResult turning = check_text("unit a\nunit b\nrule a = 1 + 3.6 * b\nrule b = -0.1 * a");
  CHECK(*turning.phases[0].spectral_radius == doctest::Approx(0.6));
  CHECK(turning.phases[0].kind == GradientKind::None);
}

TEST_CASE("check tells a learning signal from a gradient, and keeps to a parameter's constraints") {
  const CheckResult result = check_text(
      "param W[4, 4] ~ normal(0, 1) symmetric hollow\nunit s[4]\nenergy -sum(i, j: s[i] * W[i, j] * s[j]) / "
      "2\n"
      "rule s[i] ~ bernoulli(0.8)\nsolve sweep(steps = 3, order = [shuffled(s)])");
  CHECK(result.passed());
  CHECK(result.phases[0].kind == GradientKind::LearningSignal);
  CHECK(!result.phases[0].fixed_point);
  CHECK(result.phases[0].gradients.at(0).probes.size() == 12);
  CHECK(!result.phases[0].gradients.at(0).is_zero);
}

TEST_CASE("check does not blame a gradient for a kink, or for a sample that has no fixed point") {
  const CheckResult kinked = check_text("param b\nunit z\nrule z = relu(b)\nerror z");
  CHECK(kinked.passed());
  CHECK(kinked.phases[0].gradients.at(0).finding == Finding::Undecided);
  CHECK(mentions(kinked.warnings, "the gradient of b is 0"));

  const CheckResult partly = check_text("input k\nparam w ~ uniform(1, 2)\nunit z\nenergy k * z^2 - w * z",
                                        {{"k", Tensor::from_values({3}, std::vector{0.3, 0.0, 0.4})}});
  CHECK(partly.passed());
  CHECK(mentions(partly.warnings, "only 2 of 3 samples"));
  CHECK(partly.phases[0].gradients.at(0).finding == Finding::Passed);
}

TEST_CASE("check fails a gradient that is not finite, and warns of a solver that never arrives") {
  const CheckResult infinite = check_text("param w[2]\nunit z\nenergy (z - 1)^2 / 2 + sqrt(sum(i: w[i]^2))");
  CHECK(mentions(infinite.failures, "the gradient of w is not finite"));
  const CheckResult swinging = check_text(
      "param w ~ uniform(1, 2)\nunit z\nenergy (z - w)^2 / 2 + z^2 / 2\nsolve damped(max_steps = 99)");
  CHECK(mentions(swinging.warnings, "own solver leaves the gradient"));
}

}  // namespace
}  // namespace settle::test

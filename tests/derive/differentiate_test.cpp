#include "compiler/derive/differentiate.h"

#include "compiler/derive/algebra.h"

#include <fmt/format.h>

#include <array>

#include "tests/derive/support.h"

namespace settle::test {
namespace {

// A scalar function of x[4], which may use y[4], W[4, 4] and a table.
struct Function {
  explicit Function(const std::string& statements)
      : model(model_of("param x[4]\ninput y[4]\nparam W[4, 4]\nindex at[5] < 4\nunit z\n" + statements)),
        value(model.phases[0].objective),
        x(model.parameters[0]),
        point(random_point(model, 0.2, 1.2)) {
    point["at"] = {2, 0, 2, 3, 2};
  }

  ir::Array gradient() const {
    return derive::to_array(x->shape, derive::gradient(ir::read(value), std::array{x})[0]);
  }

  Values reverse() const {
    const ir::Array slope = gradient();
    return slope ? evaluate(slope, point) : Values(4);
  }

  Values forward() const {
    const ir::Array direction = ir::variable(*model.context, "direction", ir::Role::Input, {4}, true);
    const ir::Array tangent = derive::jvp(std::array{value}, std::array{x}, std::array{direction})[0];
    Values slopes(4);
    Arrays along = point;
    for (size_t k = 0; tangent && k < slopes.size(); ++k) {
      (along["direction"] = Values(4))[k] = 1;
      slopes[k] = evaluate(tangent, along)[0];
    }
    return slopes;
  }

  derive::Model model;
  ir::Array value;
  ir::Array x;
  Arrays point;
};

TEST_CASE("both modes agree with finite differences") {
  for (const char* statements : {
           "energy sum(i: 3 * x[i] - x[i] * y[i] * x[3 - i])",
           "energy sum(i: x[i]^3 + x[i]^(2/3) + 1 / x[i] + sqrt(x[i] + y[i]))",
           "energy sum(i: x[i]^y[i] + y[i]^x[i] + x[i]^x[0])",
           "energy sum(i: min(x[i], y[i]) + 2 * max(x[i], x[0]^2))",
           "energy sum(i: abs(x[i] - y[i]) + 2 * relu(x[i] - y[i]))",
           "energy sum(i: relu(y[i] - x[i])^2 + relu(x[i] - y[i])^(1/2))",
           "energy sum(i: exp(x[i]) * log(x[i]) + tanh(x[i]) * sigmoid(x[i]) + softplus(-x[i]))",
           "energy sum(i: where(x[i] > y[i], x[i]^2, exp(x[i]^2)) + (x[i] < y[i]) * x[i])",
           "energy sum(i: sigmoid(y[i] / x[i]) * x[i]^2 * sigmoid(W[0, i] / x[i]))",
           "energy max(i: x[i] * y[i])^2 + sum(i: max(j: W[i, j] * x[j]))",
           "energy logsumexp(i: x[i] * y[i]) + max(i: x[i] * y[i])",
           "energy sum(i: logsumexp(j: W[i, j] * x[j])^2)",
           "energy sum(i: W[i, i] * x[i] * tanh(sum(j: W[i, j] * x[j])))",
           "energy sum(i < 2, u < 2: W[i, u] * x[2 * i + u]^2) + sum(i < 3, u < 2: W[i, u] * x[i + u]^2)",
           "energy sum(e: e * x[at[e]]^2) + sum(i, j < 3: x[i])",
           "let p[i < 6] = where(i >= 1 and i < 5, x[i - 1], 0)\nenergy sum(i: p[i + 1] * p[i + 2] * y[i])",
           "let a[i] = tanh(x[i])\nlet b[i] = a[i] * sum(j: W[i, j] * a[j])\nenergy sum(i: b[i])^2",
           "let s[i, j] = x[i] * W[i, j] * x[j]\nenergy sum(i: s[i, i]^2 + s[i, 0])",
       }) {
    INFO(std::string(statements));
    const Function f(statements);
    const Values want = differences(f.point, "x", [&](const Arrays& at) { return evaluate(f.value, at)[0]; });
    check_close(f.reverse(), want, 1e-6);
    check_close(f.forward(), want, 1e-6);
  }
}

TEST_CASE("kinks have their documented slopes, and untaken branches add nothing") {
  // At x = 0, -1, 2, 2.
  const std::pair<const char*, Values> rows[] = {
      {"energy sum(i: relu(x[i]))", {0, 0, 1, 1}},
      {"energy sum(i: relu(x[i])^2)", {0, 0, 4, 4}},
      {"energy sum(i: abs(x[i]))", {0, -1, 1, 1}},
      {"energy sum(i: min(x[i], 0))", {0.5, 1, 0, 0}},
      {"energy sum(i: max(x[i], 2))", {0, 0, 0.5, 0.5}},
      {"energy max(i: x[i])", {0, 0, 0.5, 0.5}},
      {"energy x[0] * x[1] * x[2]", {-2, 0, 0, 0}},
      {"energy tanh(x[0]) + sigmoid(x[0]) + softplus(x[0]) + exp(x[0]) + x[0]^2", {2.75, 0, 0, 0}},
      {"energy x[0]^x[2]", {0, 0, 0, 0}},
      {"energy logsumexp(i: 1000 * x[i])", {0, 0, 500, 500}},
      {"energy sum(i: sqrt(relu(2 * x[i])))", {0, 0, 0.5, 0.5}},
      {"energy sum(i: where(x[i] > 0, log(x[i]), 0))", {0, 0, 0.5, 0.5}},
      {"energy sum(i: where(x[i] > 0, sqrt(2 * x[i]), x[i]))", {1, 1, 0.5, 0.5}},
      {"let a[i] = log(x[i])\nlet b[i] = a[i] + x[i]\nenergy sum(i: where(x[i] > 0, b[i], 0))",
       {0, 0, 1.5, 1.5}},
      {"let a[i] = sqrt(abs(2 * x[i]))\nlet b[i] = a[i] + x[i]\nenergy sum(i: where(x[i] > 0, b[i], 0))",
       {0, 0, 1.5, 1.5}},
      {"energy where(x[0] > 0, sum(i: log(x[i])), x[1])", {0, 1, 0, 0}},
      {"energy sum(i: where(x[i] > 0, sum(j < 2: log(x[i] + j * x[i])), 0))", {0, 0, 1, 1}},
  };
  for (const auto& [statements, want] : rows) {
    const std::string text = statements;
    INFO(text);
    Function f(text);
    f.point["x"] = {0, -1, 2, 2};
    check_close(f.reverse(), want, 1e-15);
    check_close(f.forward(), want, 1e-15);
  }
}

TEST_CASE("no dependence gives null") {
  const Function f("energy sum(i: y[i] * (x[i] > 0))");
  CHECK(!f.gradient());
}

TEST_CASE("a gradient grows linearly with depth") {
  auto size_at = [](int depth) {
    std::string text = "let h0[i] = x[i]\n";
    for (int k = 1; k <= depth; ++k) {
      text += fmt::format("let h{0}[i] = h{1}[i] * tanh(sum(j: W[i, j] * h{1}[j]))\n", k, k - 1);
    }
    const Function f(text + "energy sum(i: h" + std::to_string(depth) + "[i])");
    size_t nodes = 0;
    for (ir::Array array : ir::reachable(std::array{f.gradient()})) {
      if (array->body) nodes += ir::subexpressions(array->body).size();
    }
    return nodes;
  };
  CHECK(size_at(30) - size_at(20) == size_at(20) - size_at(10));
}

}  // namespace
}  // namespace settle::test

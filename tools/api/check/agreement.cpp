#include "tools/api/check/agreement.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/expr/rewrite.h"
#include "runtime/core/settle_runtime.h"

namespace settle::check {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Rounding {
  double harmless;  // a relative error that needs no explaining
  double tiny;      // the same for an absolute one, as kernels flush denormals
  int coarse_bits;  // a few less than the type has
};

Rounding rounding_of(graph::Precision precision) {
  if (precision == graph::Precision::F64) return {1e-11, 1e-290, 47};
  return precision == graph::Precision::F32 ? Rounding{2e-5, 1e-30, 20} : Rounding{2e-2, 1e-30, 8};
}

// How many times the coarse run's error a kernel's may be.
constexpr double kMargin = 4;

// The test of convergence is itself subject to rounding, so it may pass a little sooner or later.
double leeway_in_steps(double steps) { return 2 + steps / 10; }

// A kernel lists only what it reads, which is less than its graph did before it was optimised.
Values with_zeros_for_the_rest(const ir::Graph& graph, Values given, int64_t batch) {
  for (ir::Array array : ir::reachable(graph)) {
    if (array->kind == ir::ArrayKind::Variable)
      given.try_emplace(array->name, ir::element_count(array->shape) * (array->per_sample ? batch : 1));
  }
  return given;
}

}  // namespace

Reference::Reference(ir::Graph graph, Values given, int64_t batch, graph::Precision precision)
    : graph_(std::move(graph)),
      given_(with_zeros_for_the_rest(graph_, std::move(given), batch)),
      batch_(batch),
      precision_(precision),
      exact_(interpret::interpret(graph_, given_, batch)),
      worst_status_(batch) {
  for (const ir::Output& output : graph_.outputs) {
    if (!output.per_sample) continue;
    per_sample_.insert(output.name);
    std::vector<double>& values = exact_.at(output.name);
    if (!output.value->per_sample) {
      const std::vector<double> one = values;
      for (int64_t sample = 1; sample < batch; ++sample) values.insert(values.end(), one.begin(), one.end());
    }
    for (int64_t sample = 0; output.name.starts_with("status/") && sample < batch; ++sample) {
      worst_status_[sample] = std::max(worst_status_[sample], values[sample]);
    }
  }
}

bool Reference::counts(const std::string& name, size_t place) const {
  if (!per_sample_.contains(name) || name.starts_with("status/")) return true;
  const double status = worst_status_[place / (exact_.at(name).size() / batch_)];
  // The last residual of a sample that never settles may be anything.
  return status < static_cast<double>(name.starts_with("residual/") ? SETTLE_STEP_LIMIT : SETTLE_DIVERGED);
}

double Reference::distance(const std::string& name, const std::vector<double>& other) const {
  const std::vector<double>& exact = exact_.at(name);
  const bool is_status = name.starts_with("status/");
  double worst = 0;
  for (size_t place = 0; place < exact.size(); ++place) {
    // The interpreter does not repeat a value that all samples share.
    const double a = exact[place];
    const double b = other[place % other.size()];
    if (a == b || (!std::isfinite(a) && !std::isfinite(b)) || !counts(name, place)) continue;
    if (is_status && std::min(a, b) >= double{SETTLE_DIVERGED}) continue;
    worst = std::max(worst, std::isnan(a - b) ? kInfinity : std::abs(a - b));
  }
  return worst;
}

Disagreement Reference::compare(const std::string& name, const std::vector<double>& got) {
  const std::vector<double>& exact = exact_.at(name);
  const double gap = distance(name, got);
  if (gap == 0) return {name};
  const Rounding rounding = rounding_of(precision_);
  // A residual is relative already.
  double scale = name.starts_with("residual") ? 1 : rounding.tiny / rounding.harmless;
  for (size_t place = 0; place < exact.size(); ++place) {
    if (std::isfinite(exact[place]) && counts(name, place)) scale = std::max(scale, std::abs(exact[place]));
  }
  double allowed = name.starts_with("steps/") ? leeway_in_steps(scale) : rounding.harmless * scale;
  if (gap > allowed) {
    if (!coarse_) coarse_ = interpret::interpret(graph_, given_, batch_, rounding.coarse_bits);
    allowed += kMargin * distance(name, coarse_->at(name));
  }
  return {name, gap / scale, std::isinf(allowed) ? 0 : gap / allowed, scale};
}

Disagreement Reference::compare(const Values& got) {
  Disagreement worst;
  for (const auto& [name, exact] : exact_) {
    const auto found = got.find(name);
    if (found == got.end() || found->second.size() != exact.size()) return {name, kInfinity, kInfinity};
    // Rounding alone decides which of several equal residuals is the worst.
    if (name.starts_with("culprit/")) continue;
    const Disagreement one = compare(name, found->second);
    if (one.excess >= worst.excess) worst = one;
  }
  return worst;
}

}  // namespace settle::check

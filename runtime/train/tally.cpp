#include "runtime/train/tally.h"

#include <fmt/format.h>

#include <algorithm>

namespace settle::train {
namespace {

std::string_view advice(settle_status status) {
  switch (status) {
    case SETTLE_STEP_LIMIT:
      return "raise max_steps if it is only slow; if it oscillates, lower the rate or try another solver";
    case SETTLE_DIVERGED: return "lower the rate, try another solver, or bound the weights with spectral(s)";
    default: return "look for an overflow, a division by 0, or a root or logarithm of a negative number";
  }
}

void add(PhaseTally& total, const PhaseTally& part) {
  total.samples += part.samples;
  total.failed += part.failed;
  total.stepped += part.stepped;
  total.steps += part.steps;
  total.residual_sum += part.residual_sum;
  total.worst_residual = std::max(total.worst_residual, part.worst_residual);
}

}  // namespace

std::string describe(const Failure& failure, const Names& names) {
  if (failure.unit == SETTLE_CULPRIT_QUADRATURE) {
    return fmt::format(
        "sample {} ended as {} in phase '{}': the quadrature of an error met a kink, a pole or a steep "
        "stretch\n"
        "  hint: write 'error held', which needs no quadrature",
        failure.sample, settle_status_name(failure.status), names.phases[failure.phase]);
  }
  std::string text = fmt::format("sample {} ended as {} in phase '{}' {} step {}", failure.sample,
                                 settle_status_name(failure.status), names.phases[failure.phase],
                                 failure.step_is_bound ? "by" : "at", failure.step);
  if (failure.unit < std::ssize(names.units)) {
    text += fmt::format(", in the array '{}'", names.units[failure.unit]);
  }
  if (failure.status != SETTLE_NOT_FINITE && failure.residual > 0) {
    text += fmt::format(", with a relative residual of {:.3g}", failure.residual);
  }
  constexpr double kNearlySettled = 1e-3;
  if (failure.status == SETTLE_STEP_LIMIT && failure.residual < kNearlySettled)
    text += "\n  hint: if more steps do not help, rounding may be the limit: raise tol, or use f64";
  return fmt::format("{}\n  hint: {}", text, advice(failure.status));
}

double Tally::mean_steps() const {
  double steps = 0;
  for (const PhaseTally& phase : phases) steps += phase.steps;
  return samples == 0 ? 0 : steps / static_cast<double>(samples);
}

Tally combine(const Tally& own, Team* team) {
  if (team == nullptr) return own;
  Tally total{.phases = std::vector<PhaseTally>(own.phases.size())};
  for (const int64_t samples : team->gather(own.samples)) total.samples += samples;
  for (const int64_t failed : team->gather(own.failed)) total.failed += failed;
  for (const auto& failure : team->gather(own.first_failure)) {
    if (!total.first_failure) total.first_failure = failure;
  }
  for (size_t phase = 0; phase < own.phases.size(); ++phase) {
    for (const PhaseTally& part : team->gather(own.phases[phase])) add(total.phases[phase], part);
  }
  return total;
}

Monitor::Monitor(const Runner& runner, const Names& names, Watcher watcher)
    : runner_(&runner), names_(&names), watcher_(std::move(watcher)) {
  for (int phase = 0; phase < std::ssize(names.phases); ++phase) {
    const auto find = [&](const char* prefix) { return runner.find(prefix + names.phases[phase]); };
    if (find("status/") == Runner::kAbsent) continue;
    const bool is_unwatched = find("max_steps/") == Runner::kAbsent && find("fault_step/") == Runner::kAbsent;
    slots_.push_back({phase, find("status/"), find("steps/"), find("residual/"), find("culprit/"),
                      find("fault_step/"), is_unwatched});
  }
}

Tally Monitor::empty_tally() const { return {.phases = std::vector<PhaseTally>(names_->phases.size())}; }

std::optional<Failure> Monitor::failure(int64_t row) const {
  for (const Slots& slots : slots_) {
    const double status = read(slots.status, row);
    if (!is_failure(status)) continue;
    const bool is_not_finite = status == static_cast<double>(SETTLE_NOT_FINITE);
    const int step = is_not_finite && slots.fault_step != Runner::kAbsent ? slots.fault_step : slots.steps;
    return Failure{.status = static_cast<settle_status>(status),
                   .phase = slots.phase,
                   .unit = static_cast<int>(read(slots.culprit, row)),
                   .sample = row,
                   .step = static_cast<int64_t>(read(step, row)),
                   .residual = read(slots.residual, row),
                   .step_is_bound = is_not_finite && slots.is_unwatched};
  }
  return std::nullopt;
}

Failure Monitor::explained_failure(int64_t row) const {
  const Failure seen = failure(row).value();
  if (!seen.step_is_bound || !watcher_) return seen;
  Runner watched = watcher_();
  watched.bind_sample_of(*runner_, row);
  watched.reserve(1);
  watched.run(1, SETTLE_PREPARE | SETTLE_RELAX);
  return Monitor(watched, *names_).failure(0).value_or(seen);
}

int64_t Monitor::add_to(Tally& tally, int64_t rows, int64_t first, std::span<const int64_t> samples) const {
  int64_t failed = 0;
  for (int64_t row = 0; row < rows; ++row) {
    bool any_failed = false;
    for (const Slots& slots : slots_) {
      const double status = read(slots.status, row);
      PhaseTally one{.samples = 1,
                     .failed = is_failure(status),
                     .stepped = status == static_cast<double>(SETTLE_STEPPED)};
      one.steps = read(slots.steps, row);
      if (!one.failed) one.residual_sum = one.worst_residual = read(slots.residual, row);
      add(tally.phases[slots.phase], one);
      any_failed |= one.failed != 0;
    }
    failed += any_failed;
    if (any_failed && !tally.first_failure) {
      tally.first_failure = explained_failure(row);
      tally.first_failure->sample = samples.empty() ? first + row : samples[row];
    }
  }
  tally.samples += rows;
  tally.failed += failed;
  return failed;
}

}  // namespace settle::train

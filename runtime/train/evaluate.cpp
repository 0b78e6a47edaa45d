#include "runtime/train/evaluate.h"

#include <algorithm>

#include "runtime/train/random.h"

namespace settle::train {
namespace {

void add_rows(Tensor& total, const Runner& runner, int slot, int64_t rows) {
  const std::span sums(static_cast<double*>(total.data()), total.size());
  for (int64_t element = 0; element < rows * total.size();) {
    for (double& sum : sums) sum += runner.get(slot, element++);
  }
}

void take_mean(Tensor& total, int64_t samples, Team* team) {
  if (team != nullptr) team->sum(total);
  for (int64_t i = 0; i < total.size(); ++i) total.set(i, total.get(i) / static_cast<double>(samples));
}

}  // namespace

Evaluation evaluate(Runner& runner, const Names& names, const Split& split, const EvaluationPlan& plan) {
  const Share share = share_of(split.samples, plan.team);
  const int64_t batch = std::min(plan.batch, split.samples);
  const auto inputs = match_inputs(runner, split);
  const auto reports = runner.find_all("report/");
  const Monitor monitor(runner, names, plan.watcher);
  Evaluation result{monitor.empty_tally()};
  std::vector<Tensor> chains;
  for (const auto& [name, slot] : runner.find_all("chain/")) chains.push_back(runner.allocate(slot, batch));
  for (const auto& [name, slot] : reports) {
    result.reports[name] = plan.keep_samples ? Tensor(runner.shape(slot, split.samples), runner.type())
                                             : Tensor(runner.shape(slot), RealType::F64);
    runner.allocate(slot, batch);
  }
  runner.reserve(batch);
  for (int64_t first = share.first, end = first + share.count; first < end; first += batch) {
    const int64_t rows = std::min(batch, end - first);
    std::vector<Tensor> bound;
    bound.reserve(inputs.size());
    for (const auto& [slot, values] : inputs)
      runner.bind(slot, bound.emplace_back(values.rows(first, rows).as(runner.type())));
    for (Tensor& chain : chains) chain.fill(0);
    for (const auto& [name, slot] : reports) {
      if (plan.keep_samples) runner.bind(slot, result.reports[name].rows(first, rows));
    }
    runner.seed(plan.seed, kEvaluation, first, rows);
    runner.run(rows, first == share.first ? SETTLE_PREPARE | SETTLE_RELAX : SETTLE_RELAX);
    monitor.add_to(result.tally, rows, first);
    for (const auto& [name, slot] : reports) {
      if (!plan.keep_samples) add_rows(result.reports[name], runner, slot, rows);
    }
  }
  if (plan.keep_samples) return result;
  for (auto& [name, total] : result.reports) take_mean(total, split.samples, plan.team);
  result.tally = combine(result.tally, plan.team);
  return result;
}

}  // namespace settle::train

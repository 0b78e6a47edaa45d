#include "runtime/train/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "runtime/train/random.h"

namespace settle::train {
namespace {

// Fewer would let one unlucky sample stop a run that has small batches.
constexpr int64_t kSamplesToJudge = 64;

void copy_arrays(const Arrays& from, const Arrays& to) {
  for (const auto& [name, values] : to)
    std::memcpy(values.storage().get(), from.at(name).data(), values.bytes());
}

Arrays clone_arrays(Arrays arrays) {
  for (auto& [name, values] : arrays) values = values.clone();
  return arrays;
}

Plan within(Plan plan, int64_t samples) {
  plan.batch = std::min(plan.batch, samples);
  return plan;
}

}  // namespace

double schedule_factor(Schedule schedule, int64_t update, int64_t updates) {
  const double done = static_cast<double>(update) / static_cast<double>(updates);
  if (schedule == Schedule::Linear) return 1 - done;
  if (schedule == Schedule::Cosine) return (1 + std::cos(std::numbers::pi * done)) / 2;
  return 1;
}

Trainer::Trainer(const Kernels& kernels, Parameters& parameters, const Names& names, const Split& split,
                 Rows rows, Plan plan)
    : kernels_(kernels),
      parameters_(&parameters),
      names_(&names),
      rows_(std::move(rows)),
      plan_(within(plan, samples())),
      share_(share_of(plan_.batch, kernels.team)),
      feeder_(*kernels.step, split, share_.count, plan.shift),
      // A chain has moved on by the time that its sample is seen to have failed.
      monitor_(*kernels.step, names, kernels.step->find_all("chain/").empty() ? kernels.watcher : nullptr),
      optimizer_(kernels.team != nullptr ? kernels.update : kernels.step),
      lr_slot_(optimizer_->find("learn/lr")),
      report_slots_(kernels.step->find_all("report/")) {
  parameters.bind_to(*kernels.step);
  bind_state(*kernels.step);
  if (kernels.team != nullptr) {
    parameters.bind_to(*kernels.update);
    bind_state(*kernels.update);
    bind_gradients();
    kernels.update->reserve(1);
  }
  kernels.step->reserve(share_.count);
  parameters.enforce_spectral_bounds();
  begin_epoch();
  keep_fallback();
}

void Trainer::bind_state(Runner& runner) {
  for (int slot = 0; slot < runner.slot_count(); ++slot) {
    const settle_array& array = runner.array(slot);
    if (array.role != SETTLE_STATE) continue;
    const Tensor& values =
        state_.try_emplace(array.name, runner.shape(slot, plan_.batch), runner.type()).first->second;
    if (array.per_sample) chains_[array.name] = values;
    runner.bind(slot, array.per_sample ? values.rows(share_.first, share_.count) : values);
  }
}

void Trainer::bind_gradients() {
  Runner& step = *kernels_.step;
  const auto slots = step.find_all("gradient/");
  int64_t size = 0;
  for (const auto& [name, slot] : slots) size += data::element_count(step.shape(slot));
  gradient_ = Tensor({size}, step.type());
  int64_t first = 0;
  for (const auto& [name, slot] : slots) {
    const Tensor part = gradient_.rows(first, data::element_count(step.shape(slot)));
    first += part.size();
    step.bind(slot, part);
    if (const int given = optimizer_->find("gradient/" + name); given != Runner::kAbsent) {
      optimizer_->bind(given, part);
    }
  }
}

void Trainer::begin_epoch() {
  order_ = plan_.shuffle ? shuffled(rows_, plan_.seed, kShuffling + place_.epoch) : rows_;
  tally_ = monitor_.empty_tally();
  report_sums_.assign(kernels_.step->slot_count(), 0);
}

std::map<std::string, double> Trainer::reports() const {
  std::map<std::string, double> means;
  for (const auto& [name, slot] : report_slots_)
    means[name] = report_sums_[slot] / static_cast<double>(tally_.samples);
  return means;
}

void Trainer::keep_fallback() {
  if (fallback_.place) {
    copy_arrays(parameters_->all(), fallback_.parameters);
    copy_arrays(state_, fallback_.state);
  } else {
    fallback_ = {clone_arrays(parameters_->all()), clone_arrays(state_)};
  }
  fallback_.place = place_;
  untried_ = false;
}

int64_t Trainer::relax(int64_t own_rows, int64_t batch) {
  Runner& runner = *kernels_.step;
  const auto rows = std::span(order_).subspan(place_.sample + share_.first, own_rows);
  feeder_.feed(rows, plan_.seed, place_.update, share_.first);
  runner.seed(plan_.seed, place_.update, share_.first, own_rows);
  runner.average_over(batch);
  runner.run(own_rows, SETTLE_PREPARE | SETTLE_RELAX);
  for (const auto& [name, slot] : report_slots_) {
    for (int64_t row = 0; row < own_rows; ++row) report_sums_[slot] += runner.get(slot, row);
  }
  return monitor_.add_to(tally_, own_rows, 0, rows);
}

bool Trainer::step(bool wish_to_stop) {
  const int64_t batch = std::min(plan_.batch, samples() - place_.sample);
  // A process keeps its places in a short batch, since its chains belong to them.
  const int64_t own = std::clamp<int64_t>(batch - share_.first, 0, share_.count);
  if (lr_slot_ != Runner::kAbsent) {
    optimizer_->set(lr_slot_, 0, plan_.lr * schedule_factor(plan_.schedule, place_.update, updates()));
  }
  struct News {
    int64_t failed;
    bool stop;
  };
  News news{own > 0 ? relax(own, batch) : 0, wish_to_stop};
  if (kernels_.team != nullptr) {
    for (const News& other : kernels_.team->gather(std::exchange(news, {}))) {
      news = {news.failed + other.failed, news.stop || other.stop};
    }
  }
  // The update that ended an epoch may be the very one that broke the weights.
  if (untried_ && !too_many(news.failed, batch, plan_.max_failed)) keep_fallback();
  judge(batch, news.failed);
  // With no gradient at all, momentum and decay would still move the weights.
  if (news.failed < batch) learn(own);
  place_.sample += batch;
  place_.failed += news.failed;
  ++place_.update;
  return news.stop;
}

void Trainer::give_up(const std::string& reason, const Tally& tally) {
  std::string message = "training stopped " + reason;
  if (tally.first_failure) message += "\n  " + describe(*tally.first_failure, *names_);
  if (place_.update > 0) {
    message += fmt::format(
        "\n  hint: the weights are now those of update {}; a lower learning rate may keep them where "
        "relaxation works",
        fallback_.place->update);
  }
  fall_back();
  throw ConvergenceError(message);
}

void Trainer::judge(int64_t batch, int64_t failed) {
  const int64_t recent = place_.recent + batch;
  const int64_t recent_failed = place_.recent_failed + failed;
  const bool enough = recent >= std::min(kSamplesToJudge, samples());
  if (enough && too_many(recent_failed, recent, plan_.max_failed)) {
    const Tally tally = combine(tally_, kernels_.team);
    verify();
    give_up(fmt::format("in epoch {}, before update {}: {} of the last {} samples did not converge",
                        place_.epoch + 1, place_.update + 1, recent_failed, recent),
            tally);
  }
  place_.recent = enough ? 0 : recent;
  place_.recent_failed = enough ? 0 : recent_failed;
}

void Trainer::learn(int64_t own_rows) {
  if (own_rows > 0) {
    kernels_.step->run(own_rows, SETTLE_REDUCE);
  } else {
    gradient_.fill(0);
  }
  if (kernels_.team == nullptr) return;
  kernels_.team->sum(gradient_);
  kernels_.update->run(1);
}

void Trainer::verify() {
  for (const auto& [name, values] : parameters_->all()) {
    if (!find_not_finite(values)) continue;
    const std::string message = fmt::format(
        "training stopped in epoch {}: the parameter '{}' was not finite after update {}, so the weights are "
        "those of update {}\n  hint: lower the learning rate, or look for an infinite slope, such as that of "
        "sqrt at 0",
        place_.epoch + 1, name, place_.update, fallback_.place->update);
    fall_back();
    throw ConvergenceError(message);
  }
}

void Trainer::fall_back() {
  copy_arrays(fallback_.parameters, parameters_->all());
  copy_arrays(fallback_.state, state_);
  place_ = *fallback_.place;
  untried_ = false;
  begin_epoch();
}

void Trainer::rewind() {
  ++place_.epoch;
  place_.sample = 0;
  begin_epoch();
}

Tally Trainer::finish_epoch() {
  verify();
  parameters_->enforce_spectral_bounds();
  Tally whole = combine(tally_, kernels_.team);
  rewind();
  untried_ = true;
  return whole;
}

Checkpoint Trainer::checkpoint() {
  if (kernels_.team != nullptr) {
    for (auto& [name, chain] : chains_) {
      const int64_t end = share_.first + share_.count;
      chain.rows(0, share_.first).fill(0);
      chain.rows(end, plan_.batch - end).fill(0);
      kernels_.team->sum(chain);
    }
  }
  return {parameters_->all(), state_, place_};
}

void Trainer::restore(const Checkpoint& checkpoint) {
  const Place& place = checkpoint.place.value();
  if (place.epoch < 0 || place.update < 0 || place.sample < 0 || place.sample > samples()) {
    throw data::DataError("the checkpoint's place is not in the data");
  }
  Arrays state;
  for (const auto& [name, values] : state_) {
    const auto found = checkpoint.state.find(name);
    if (found == checkpoint.state.end() || found->second.shape() != values.shape()) {
      throw data::DataError(
          fmt::format("the checkpoint has no '{}' of shape {}", name, data::format_shape(values.shape())));
    }
    state[name] = found->second.as(values.type());
  }
  parameters_->assign(checkpoint.parameters);
  copy_arrays(state, state_);
  place_ = place;
  begin_epoch();
  keep_fallback();
}

}  // namespace settle::train

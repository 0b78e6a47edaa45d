#include "tests/compiler/trial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "compiler/expr/cost.h"
#include "compiler/expr/rewrite.h"
#include "compiler/loops/print.h"
#include "dsl/load.h"
#include "tests/compiler/dice.h"
#include "tests/compiler/guarded_run.h"
#include "tests/compiler/random_program.h"
#include "tools/api/check/parts.h"

namespace settle::test {
namespace {

using check::Values;
using graph::Goal;
using Names = std::set<std::string>;

constexpr double kInterpretedOperations = 1.5e6;
// Rounding may put a value on the other side of a threshold. Other values cure that, but not a fault.
constexpr int kDraws = 3;
constexpr rlim_t kEndlessSeconds = 60;

constexpr std::array kGoalNames = {"Apply", "Relax", "Evaluate", "Gradient", "Update", "Train"};
constexpr std::array kPrecisionNames = {"F32", "F64", "BF16"};
constexpr std::array kProcessorNames = {"Host", "Haswell", "Baseline", "Scalar"};

const char* name_in(const auto& names, auto choice) { return names.at(static_cast<size_t>(choice)); }

backend::Target target_of(Processor processor) {
#if defined(__x86_64__)
  if (processor == Processor::Haswell && __builtin_cpu_supports("avx2"))
    return backend::make_target("", "haswell");
  if (processor == Processor::Baseline) return backend::make_target("", "x86-64");
#endif
  backend::Target target = backend::make_target();
  if (processor == Processor::Scalar) target.machine.vector_bytes = 0;
  return target;
}

bool same_bytes(const Values& a, const Values& b) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  return std::ranges::equal(
      a, b, [&](const auto& x, const auto& y) { return std::ranges::equal(x.second, y.second, same); });
}

class Examiner {
 public:
  explicit Examiner(const Trial& trial)
      : trial_(trial),
        dice_(trial.seed),
        engine_(dsl::load_text(trial.source),
                {.precision = Precision::F64, .seed = trial.seed, .threads = 1, .cache = false}, {}),
        request_(choose_request()),
        job_(graph::build_job(engine_.model, request_)),
        target_(target_of(trial.processor)),
        batch_(trial.batch) {
    while (batch_ > 2 && ir::count_operations(job_.graph, batch_) > kInterpretedOperations)
      batch_ = batch_ / 2 + batch_ % 2;
    features_ = {name_in(kGoalNames, request_.goal), name_in(kPrecisionNames, trial.precision),
                 name_in(kProcessorNames, trial.processor)};
  }

  // Throws at a disagreement.
  Names run() {
    std::set<std::string> seen;
    for (const Names& disabled : variants()) {
      const driver::Lowered lowered = driver::lower(job_, request_, hints(disabled));
      if (!seen.insert(loops::structure_key(lowered.module)).second) continue;
      for (const driver::RewriteRecord& rewrite : lowered.rewrites) features_.insert(rewrite.pass);
      if (disabled.size() == 1) features_.insert("without-" + *disabled.begin());
      compare(*backend::compile(lowered.module, target_, {}).kernel, disabled);
      if (!trial_.every_variant && seen.size() == 2) break;
    }
    if (trial_.differences) compare_differences();
    return features_;
  }

 private:
  graph::Request choose_request() {
    const derive::Model& model = engine_.model;
    graph::Request request{trial_.goal, trial_.precision,
                           static_cast<int>(dice_.below(std::ssize(model.phases)))};
    const bool can_serve = request.goal == Goal::Evaluate
                               ? engine_.has_reports()
                               : request.goal < Goal::Evaluate || model.program->learn;
    if (!can_serve) request.goal = Goal::Relax;
    for (int unit = 0; unit < std::ssize(model.units); ++unit) {
      if (dice_.one_in(request.goal == Goal::Apply ? 1 : 8)) request.loaded_units.push_back(unit);
    }
    request.parameter_gradients = !dice_.one_in(4);
    request.input_gradients = dice_.one_in(4);
    request.objectives = dice_.one_in(2);
    request.freeze_held = dice_.one_in(6);
    request.trace_steps = request.goal == Goal::Relax && dice_.one_in(8) ? 5 : 0;
    return request;
  }

  std::vector<Names> variants() {
    const std::vector<std::string> names = driver::optimisation_names();
    std::vector<Names> all{{names.begin(), names.end()}};
    for (const std::string& name : names) all.insert(all.begin() + dice_.below(std::ssize(all) + 1), {name});
    all.insert(all.begin(), Names{});
    return all;
  }

  driver::Options hints(const Names& disabled) const {
    driver::Options options{
        .machine = target_.machine, .expected_batch = trial_.expected_batch, .disabled = disabled};
    for (const dsl::Input& input : engine_.program().inputs) {
      if (trial_.sparse) options.sparse_inputs.insert(input.name);
    }
    return options;
  }

  double draw_element(ir::Array array) {
    const std::string& name = array->name;
    if (job_.settings.contains(name))
      return name == "learn/batch_scale" ? 1.0 / double(batch_) : job_.settings.at(name);
    if (name.starts_with("random/")) return double(dice_.below(1 << 24));
    if (array->role == ir::Role::Table) return double(dice_.below(*engine_.parameters.find(name)->bound));
    if (name == "optimizer/updates") return 3;
    if (name.starts_with("chain/") && std::ranges::count(name, '/') == 1) return double(dice_.below(2));
    if (array->role == ir::Role::State) return dice_.uniform(0, 0.5);
    if (array->role == ir::Role::Parameter) return dice_.uniform(-0.3, 0.3);
    return trial_.sparse && array->role == ir::Role::Input && !dice_.one_in(4) ? 0 : dice_.uniform(-1, 1);
  }

  Values draw_values() {
    Values values;
    const Arrays parameters = engine_.parameters.all();
    for (ir::Array array : ir::reachable(job_.graph)) {
      if (array->kind != ir::ArrayKind::Variable) continue;
      std::vector<double>& elements = values[array->name];
      elements.resize(ir::element_count(array->shape) * (array->per_sample ? batch_ : 1));
      const bool is_drawn =
          parameters.contains(array->name) && engine_.parameters.find(array->name)->draw != train::Draw::Zero;
      for (int64_t k = 0; k < std::ssize(elements); ++k) {
        elements[k] =
            is_drawn ? parameters.at(array->name).get(k) * dice_.uniform(0.9, 1) : draw_element(array);
        if (trial_.precision != graph::Precision::F64) elements[k] = static_cast<float>(elements[k]);
      }
    }
    return values;
  }

  void compare(const settle_kernel& kernel, const Names& disabled) {
    const std::string variant =
        fmt::format("at a batch of {}, without [{}]", batch_, fmt::join(disabled, ", "));
    check::Disagreement worst;
    for (size_t draw = 0; draw < kDraws; ++draw) {
      if (draw == given_.size())
        references_.emplace_back(job_.graph, given_.emplace_back(draw_values()), batch_, trial_.precision);
      const Values got = run_guarded(kernel, given_[draw], batch_, 1);
      for (const int threads : {2, 4}) {
        if (!same_bytes(got, run_guarded(kernel, given_[draw], batch_, threads)))
          throw std::runtime_error(
              fmt::format("{} threads give other results than one, {}", threads, variant));
      }
      worst = references_[draw].compare(got);
      if (!worst.is_fault()) return note_statuses(got);
      features_.insert("redrawn");
    }
    throw std::runtime_error(
        fmt::format("{} is off by {:.2g} of its size ({:.2g}), {:.2g} times what rounding explains, {}",
                    worst.output, worst.error, worst.size, worst.excess, variant));
  }

  void note_statuses(const Values& outputs) {
    for (const auto& [name, values] : outputs) {
      for (size_t k = 0; name.starts_with("status/") && k < values.size(); ++k)
        features_.insert(settle_status_name(static_cast<int>(values[k])));
    }
  }

  void compare_differences() {
    const CheckOptions options{.samples = 2, .entries = 2};
    check::Subject subject(engine_, {}, options, {});
    const int phase = request_.phase;
    const GradientKind kind = check::kind_of(engine_.model.phases[phase]);
    const auto equation = check::check_equation(subject, phase, kind);
    if (equation && equation->finding == Finding::Failed)
      throw std::runtime_error(
          fmt::format("the intrinsic gradient equation is off by {:.2g}", equation->error));
    if (kind == GradientKind::None) return;
    const check::Settled settled = check::settle_phase(subject, phase, kind);
    if (!settled.point) return;
    for (const GradientCheck& gradient : check::check_gradients(subject, phase, kind, *settled.point)) {
      if (gradient.finding == Finding::Failed)
        throw std::runtime_error(fmt::format("the gradient of {} in phase {} is off by {:.2g}",
                                             gradient.parameter, phase, gradient.error));
      if (gradient.finding == Finding::Passed && !gradient.is_zero) features_.insert(name_of(kind));
    }
  }

  const Trial& trial_;
  Dice dice_;
  detail::Engine engine_;
  graph::Request request_;
  graph::Job job_;
  backend::Target target_;
  int64_t batch_;
  std::vector<Values> given_;
  std::vector<check::Reference> references_;
  Names features_;
};

Outcome examine(const Trial& trial) {
  try {
    return {Outcome::Kind::Agreed, fmt::to_string(fmt::join(Examiner(trial).run(), " "))};
  } catch (const dsl::CompileError& error) {
    return {Outcome::Kind::Refused, error.what()};
  } catch (const std::exception& error) {
    return {Outcome::Kind::Failed, error.what()};
  }
}

[[noreturn]] void examine_in_child(const Trial& trial, int pipe) {
  // The test framework's handlers would report a crash as that of the whole run.
  for (const int signal : {SIGSEGV, SIGABRT, SIGILL, SIGFPE}) std::signal(signal, SIG_DFL);
  const rlimit endless{kEndlessSeconds, kEndlessSeconds};
  setrlimit(RLIMIT_CPU, &endless);
  const Outcome outcome = examine(trial);
  dprintf(pipe, "%s", outcome.text.c_str());
  _exit(static_cast<int>(outcome.kind));
}

}  // namespace

Trial random_trial(uint64_t seed) {
  Dice dice(~seed);
  Trial trial{random_program(seed), seed};
  trial.goal =
      dice.pick({Goal::Apply, Goal::Relax, Goal::Relax, Goal::Relax, Goal::Relax, Goal::Evaluate,
                 Goal::Gradient, Goal::Gradient, Goal::Update, Goal::Train, Goal::Train, Goal::Train});
  trial.precision = dice.pick({graph::Precision::F32, graph::Precision::F32, graph::Precision::F64,
                               graph::Precision::F64, graph::Precision::BF16});
  trial.processor = dice.pick(
      {Processor::Host, Processor::Host, Processor::Haswell, Processor::Baseline, Processor::Scalar});
  trial.batch = dice.pick({1, 2, 17, 33, 150});
  trial.expected_batch = dice.one_in(2) ? trial.batch : dice.pick({1, 2, 8, 17, 64, 256});
  trial.sparse = dice.one_in(4);
  trial.differences = dice.one_in(5);
  return trial;
}

std::string describe(const Trial& trial) {
  return fmt::format("seed {}, {} in {} on {}, batch {} (expected {}){}\n{}", trial.seed,
                     name_in(kGoalNames, trial.goal), name_in(kPrecisionNames, trial.precision),
                     name_in(kProcessorNames, trial.processor), trial.batch, trial.expected_batch,
                     trial.sparse ? ", sparse" : "", trial.source);
}

Outcome attempt(const Trial& trial) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category());
  if (child == 0) examine_in_child(trial, ends[1]);
  close(ends[1]);
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(ends[0], buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), count);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) return {Outcome::Kind::Failed, strsignal(WTERMSIG(status))};
  return {text.empty() ? Outcome::Kind::Failed : static_cast<Outcome::Kind>(WEXITSTATUS(status)), text};
}

}  // namespace settle::test

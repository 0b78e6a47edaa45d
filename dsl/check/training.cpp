#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dsl/check/options.h"
#include "dsl/limits.h"

namespace settle::dsl {
namespace {

using syntax::Node;
using Weights = std::vector<double>;

constexpr int64_t kMaxCount = 1'000'000'000;  // of epochs or samples
constexpr int64_t kMaxShift = 1024;

// Reads the objective of `learn` as a weight for each phase.
class Objective {
 public:
  explicit Objective(Checker& checker) : checker_(checker), weights_(checker.program.phases.size()) {}

  Weights run(const Node& node) && {
    add(node, 1);
    return std::move(weights_);
  }

 private:
  void add(const Node& node, double factor) {
    if (node.kind == Node::Kind::Name) {
      if (const std::optional<int> phase = find_phase(checker_, node.name)) weights_[*phase] += factor;
    } else if (node.op == Op::Negate) {
      add(node.items[0], -factor);
    } else if (node.op == Op::Add || node.op == Op::Subtract) {
      add(node.items[0], factor);
      add(node.items[1], node.op == Op::Add ? factor : -factor);
    } else if (node.op == Op::Multiply && is_constant(node.items[0])) {
      add(node.items[1], factor * constant(node.items[0]));
    } else if ((node.op == Op::Multiply || node.op == Op::Divide) && is_constant(node.items[1])) {
      const double scale = constant(node.items[1]);
      add(node.items[0], node.op == Op::Multiply ? factor * scale : factor / scale);
    } else {
      checker_.faults.add(
          node.span,
          fmt::format("'{}' is not a multiple of a phase", excerpt(checker_.program.sources, node.span)),
          "learn follows a weighted sum of phases, such as (toward - away) / 2");
    }
  }

  // A phase's name hides a const's, and a name that is neither is taken for a phase.
  bool is_constant(const Node& node) const {
    if (node.kind != Node::Kind::Name)
      return std::ranges::all_of(node.items, [&](const Node& item) { return is_constant(item); });
    return std::ranges::count(checker_.program.phases, node.name.text, &Phase::name) == 0 &&
           checker_.names.find(node.name);
  }

  double constant(const Node& node) {
    return checker_.expressions.constant(node, "a phase's weight").value_or(Number{1, {}}).value;
  }

  Checker& checker_;
  Weights weights_;
};

Optimizer check_optimizer(Checker& checker, const syntax::Choice& choice) {
  using Kind = OptimizerKind;
  const std::optional<Kind> kind = look_up<Kind>(
      checker, choice.name, "optimiser",
      {{"sgd", Kind::Sgd}, {"adam", Kind::Adam}, {"adamw", Kind::AdamW}, {"normalized", Kind::Normalized}});
  if (!kind) return {};
  std::vector<std::string> known = {"lr", "decay", "schedule"};
  if (kind == Kind::Sgd) known.emplace_back("momentum");
  if (kind != Kind::Sgd) known.insert(known.end(), {"beta1", "eps"});
  if (kind == Kind::Adam || kind == Kind::AdamW) known.emplace_back("beta2");
  const Options options(checker, choice.options, choice.name.text, known);
  if (!options.find("lr")) {
    checker.faults.add(choice.name.span, fmt::format("'{}' needs a learning rate", choice.name.text),
                       fmt::format("write {}(lr = 0.001)", choice.name.text));
  }
  const Vocabulary<Schedule> schedules = {
      {"constant", Schedule::Constant}, {"linear", Schedule::Linear}, {"cosine", Schedule::Cosine}};
  const Optimizer defaults;
  return {.kind = *kind,
          .lr = options.real("lr", kNotNegative).value_or(defaults.lr),
          .decay = options.real("decay", kNotNegative).value_or(defaults.decay),
          .schedule = options.word("schedule", schedules).value_or(defaults.schedule),
          .momentum = options.real("momentum", kFraction).value_or(defaults.momentum),
          .beta1 = options.real("beta1", kFraction).value_or(defaults.beta1),
          .beta2 = options.real("beta2", kFraction).value_or(defaults.beta2),
          .eps = options.real("eps", kPositive).value_or(defaults.eps)};
}

Learn check_learn(Checker& checker, const syntax::Learn& learn) {
  const int faults_before = checker.faults.count();
  Weights weights = Objective(checker).run(learn.objective);
  if (!std::ranges::all_of(weights, [](double weight) { return std::isfinite(weight); })) {
    checker.faults.add(learn.objective.span, "the weight of a phase is not finite");
  } else if (checker.faults.count() == faults_before &&
             std::ranges::count(weights, 0.0) == std::ssize(weights)) {
    checker.faults.add(learn.objective.span, "every phase has weight 0, so there is nothing to learn from");
  }
  return {learn.maximize, std::move(weights), check_optimizer(checker, learn.optimizer), learn.span};
}

std::vector<int> check_classes(Checker& checker, std::span<const Node> nodes) {
  std::vector<int> classes;
  std::map<int64_t, Span> seen;
  for (const Node& node : nodes) {
    const std::optional<int64_t> value = checker.expressions.whole(node, "a class", 0, kMaxExtent);
    if (!value) continue;
    const auto [first, added] = seen.emplace(*value, node.span);
    if (!added) checker.faults.add_repeat(node.span, first->second, fmt::format("class {}", *value));
    classes.push_back(static_cast<int>(*value));
  }
  return classes;
}

Train check_train(Checker& checker, const syntax::Train& train) {
  const Options options(checker, train.options, "train",
                        {"epochs", "batch", "shuffle", "data", "classes", "validation", "shift"});
  return {.epochs = options.whole("epochs", 1, kMaxCount),
          .batch = options.whole("batch", 1, kMaxExtent),
          .shuffle = options.whole("shuffle", 0, 1).value_or(1) == 1,
          .data = options.word<std::string>("data", {{"stripes", "stripes"}}).value_or(""),
          .classes = check_classes(checker, options.list("classes")),
          .validation = options.whole("validation", 0, kMaxCount).value_or(0),
          .shift = static_cast<int>(options.whole("shift", 0, kMaxShift).value_or(0)),
          .span = train.span};
}

}  // namespace

void check_training(Checker& checker) {
  if (const syntax::Learn* learn = only_one(checker, checker.tree.learns, "'learn'"))
    checker.program.learn = check_learn(checker, *learn);
  if (const syntax::Train* train = only_one(checker, checker.tree.trains, "'train'"))
    checker.program.train = check_train(checker, *train);
}

}  // namespace settle::dsl

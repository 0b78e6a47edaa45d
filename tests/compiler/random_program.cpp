#include "tests/compiler/random_program.h"

#include <algorithm>

#include "tests/compiler/expression_writer.h"

namespace settle::test {
namespace {

enum class Family { Potential, WideAndNarrow, Energy, Rules, RulesAndEnergy, Sampled };

struct Unit {
  Declared array;
  int sixths = 3;  // its degree
};

class ProgramWriter {
 public:
  explicit ProgramWriter(uint64_t seed)
      : dice_(seed),
        write_(dice_),
        family_(dice_.pick({Family::Potential, Family::Potential, Family::Potential, Family::WideAndNarrow,
                            Family::Energy, Family::Energy, Family::Rules, Family::Rules,
                            Family::RulesAndEnergy, Family::Sampled})) {}

  std::string run() {
    write_.declare("use nodes\nuse errors\nfn blend(a, b) = 0.5 * a + tanh(a * b) / 4");
    choose_extents();
    for (int64_t k = dice_.below(2); k >= 0; --k) fixed_.arrays.push_back(write_.input(shape()));
    if (dice_.one_in(4)) add_let(fixed_);
    if (family_ == Family::WideAndNarrow) {
      write_wide_and_narrow();
    } else if (family_ == Family::Potential) {
      write_potentials();
    } else {
      write_given_dynamics();
    }
    if (dice_.one_in(2)) write_start();
    write_phases();
    write_learning();
    return write_.declarations() + statements_;
  }

 private:
  void say(std::string_view pattern, std::initializer_list<std::string> parts = {}) {
    statements_ += fill(pattern, parts) + "\n";
  }
  bool is_paired() const { return family_ == Family::Potential || family_ == Family::WideAndNarrow; }

  void choose_extents() {
    const bool is_large = dice_.one_in(6);
    for (int k = 0; k < 3; ++k) {
      extents_.push_back(write_.constant(
          is_large && k < 2 ? dice_.pick({33, 64, 130}) : dice_.pick({1, 2, 3, 3, 4, 5, 7, 8, 16, 17, 33})));
    }
  }

  std::vector<Extent> shape() {
    constexpr int64_t kMostElements = 300;
    Declared array;
    for (int rank = dice_.pick({0, 1, 1, 1, 1, 1, 2, 2, 3}); rank > 0; --rank) {
      array.shape.push_back(dice_.pick(extents_));
      if (array.size() > kMostElements) array.shape.pop_back();
    }
    return array.shape;
  }

  void add_let(Vocabulary& words) {
    const Declared let = write_.name_array("m", shape());
    const Scope scope = write_.indices(let.shape);
    Scope bounded = scope;
    for (Index& index : bounded) index.name += " < " + index.extent.text;
    write_.declare(fill("let $0 = $1", {element(let.name, bounded), write_.any({words.arrays}, scope, 2)}));
    words.arrays.push_back(let);
  }

  void add_unit(const Declared& array, int sixths = 3) {
    units_.push_back({array, sixths});
    all_.arrays.push_back(array);
  }

  void add_pair(const std::vector<Extent>& shape, const std::string& form = "", int sixths = 3) {
    const Declared first = write_.name_array("a", shape);
    const Declared second = write_.name_array("b", shape);
    write_.declare(fill("pair $0 <-> $1$2", {declaration(first), second.name, form}));
    add_unit(first, sixths);
    add_unit(second, 6 - sixths);
  }

  // `body` is given the element and its scope.
  void term(const std::string& keyword, const Declared& array, auto body) {
    const Scope scope = write_.indices(array.shape);
    say("$0 $1", {keyword, reduction("sum", scope, body(element(array.name, scope), scope))});
  }

  Vocabulary of_degree(int sixths) const {
    Vocabulary words;
    for (const Unit& unit : units_) {
      if (unit.sixths == sixths) words.arrays.push_back(unit.array);
    }
    return words;
  }

  std::string potential_with(const Unit& unit, const std::string& own, const Scope& scope) {
    Vocabulary others = of_degree(6 - unit.sixths);
    const auto other = [&] { return write_.read(dice_.pick(others.arrays), scope); };
    if (unit.sixths == 6 && dice_.one_in(2))
      return fill("$0 * tanh($1) / 2", {own, write_.any(others, scope, 2)});
    if (unit.sixths == 3 && dice_.one_in(2)) {
      const char* node =
          dice_.pick({"rectifier_node($0, $1)", "leaky_rectifier_node($0, $1, 0.1)", "max($0, 0.7 * $1) * $2",
                      "where($0 > 0.3 * $1, $0 * $2, 0)", "abs($0) * $1", "cube_root_node($0, $1, $2)",
                      "$0 * $1", "sigmoidal_node($0, $1, $2)"});
      return "0.2 * " + fill(node, {own, other(), other()});
    }
    const std::string gain = dice_.one_in(4) ? fill("tanh($0) * ", {write_.any(fixed_, scope, 1)}) : "";
    return fill("$0$1 * $2", {gain, own, write_.linear(dice_.pick(others.arrays), scope)});
  }

  void write_potentials() {
    for (int64_t k = dice_.below(3); k >= 0; --k) {
      const auto [form, sixths] = dice_.pick<std::pair<const char*, int>>({{"", 3},
                                                                           {"", 3},
                                                                           {"", 3},
                                                                           {"", 3},
                                                                           {" diagonal 0.25", 3},
                                                                           {" scale 1, 0", 0},
                                                                           {" scale 1, 2", 4},
                                                                           {" scale 2, 1", 2}});
      add_pair(shape(), form, sixths);
    }
    for (int64_t k = dice_.below(3); k >= -1; --k) {
      const Unit unit = dice_.pick(units_);
      term("potential", unit.array,
           [&](const auto& own, const Scope& scope) { return potential_with(unit, own, scope); });
    }
    for (const Unit& unit : units_) {
      if (unit.sixths == 6 || (unit.array.name != units_[0].array.name && dice_.one_in(3))) continue;
      term("error", unit.array, [&](const auto& own, const Scope& scope) {
        return fill("$0 * $1", {own, write_.any(fixed_, scope, 1)});
      });
    }
    has_objective_ = true;
  }

  // The wide pair is affine in the narrow one, and is read only through a matrix.
  void write_wide_and_narrow() {
    const Extent wide = write_.constant(dice_.pick({33, 64, 130}));
    const Extent narrow = write_.constant(dice_.pick({1, 2, 3, 5}));
    add_pair({wide});
    add_pair({narrow});
    const Declared image = write_.input({wide});
    write_.declare(fill("param W[$0, $1] ~ normal(0, 0.5 / sqrt($0))", {wide.text, narrow.text}));
    say("potential sum(i, j: W[i, j] * $0[i] * $1[j])", {units_[0].array.name, units_[2].array.name});
    say(dice_.pick(
            {"potential sum(j: relu($0[j] + $1[j])^2) / 4", "potential sum(j: abs($1[j]) * $1[j]) / 4"}),
        {units_[2].array.name, units_[3].array.name});
    say("error sum(i: $0[i] * $1[i])", {image.name, units_[1].array.name});
    if (dice_.one_in(2)) say("potential sum(i: $0[i]^2) / 4", {units_[dice_.below(2)].array.name});
    units_.erase(units_.begin(), units_.begin() + 2);
    has_objective_ = true;
  }

  std::string drive(const Scope& scope, bool may_name_step) {
    return fill("$0 + $1",
                {write_.any({all_.arrays, may_name_step}, scope, 2), write_.any(fixed_, scope, 0)});
  }

  void write_rule(const Declared& array) {
    const Scope scope = write_.indices(array.shape);
    const std::string own = element(array.name, scope);
    const bool follows_energy = has_energy() && dice_.one_in(2);
    const std::string value =
        follows_energy ? fill("$0 - grad(energy, $0)", {own}) : drive(scope, names_step_);
    if (family_ == Family::Sampled && !dice_.one_in(4)) {
      say(dice_.pick({"rule $0 ~ bernoulli(sigmoid($1))", "rule $0 ~ normal(tanh($1), 0.1)",
                      "rule $0 ~ uniform(-1, tanh($1))"}),
          {own, value});
    } else {
      say("rule $0 = $1", {own, write_.squashed(fill("0.5 * ($0)", {value}))});
    }
  }

  bool has_energy() const { return family_ != Family::Rules && !is_paired(); }

  void write_given_dynamics() {
    for (int64_t k = dice_.below(3); k >= 0; --k) {
      add_unit(write_.name_array("z", shape()), 0);
      write_.declare("unit " + declaration(units_.back().array));
    }
    if (dice_.one_in(3)) add_let(all_);
    names_step_ = family_ != Family::Energy && dice_.one_in(5);
    for (const Unit& unit : units_) {
      if (has_energy()) {
        term("energy", unit.array, [&](const auto& own, const Scope& scope) {
          return fill(dice_.pick({"($0 - 0.3 * $1)^2 / 2", "$0^2 / 2 - 0.2 * $0 * $1"}),
                      {own, write_.squashed(drive(scope, false))});
        });
      }
      if (family_ == Family::Rules || (family_ != Family::Energy && !dice_.one_in(3))) write_rule(unit.array);
    }
    has_objective_ = has_energy();
  }

  void write_error() {
    const Unit unit = dice_.pick(units_);
    if (unit.sixths == 6) return;
    if (dice_.one_in(3)) {
      const Scope scope = write_.indices(unit.array.shape);
      say("error held 0.1 * ($0)",
          {reduction(dice_.pick({"logsumexp", "sum", "max"}), scope,
                     fill("($0 - $1)^2", {element(unit.array.name, scope), write_.any(fixed_, scope, 1)}))});
      return;
    }
    term("error", unit.array, [&](const auto& own, const Scope& scope) {
      const bool is_any_function =
          unit.sixths % 3 == 0 && dice_.one_in(3) && family_ != Family::WideAndNarrow;
      const char* shape = is_any_function ? "0.1 * logistic_error($0, $1)"
                                          : dice_.pick({"0.1 * squared_error($0, $1)", "$0 * $1"});
      return fill(shape, {own, write_.any(fixed_, scope, 0)});
    });
  }

  void write_start() {
    const Declared array = dice_.pick(units_).array;
    Scope scope = write_.indices(array.shape);
    switch (dice_.below(5)) {
      case 0: return say("start all = 0.5");
      case 1: return say("start $0 ~ uniform(0.25, 1)", {array.name});
      case 2:
        if (!scope.empty()) scope[0].name += " < 1";
        return say("start $0 = 0.75", {element(array.name, scope)});
      default:
        return say("start $0 = $1",
                   {element(array.name, scope), write_.any(dice_.one_in(2) ? all_ : fixed_, scope, 1)});
    }
  }

  std::string order() {
    constexpr int64_t kMostVisited = 20;
    std::vector<std::string> entries;
    for (const Declared& array : all_.arrays) {
      if (array.name[0] == 'm') continue;
      const char* visit =
          array.size() <= kMostVisited ? dice_.pick({"$0", "$0", "each($0)", "shuffled($0)"}) : "$0";
      for (int k = dice_.one_in(8) ? 2 : 1; k > 0; --k)
        entries.insert(entries.begin() + dice_.below(std::ssize(entries) + 1), fill(visit, {array.name}));
    }
    std::string text;
    for (const std::string& entry : entries) text += (text.empty() ? "" : ", ") + entry;
    return fill(", order = [$0]", {text});
  }

  void write_solver() {
    const bool needs_steps = family_ == Family::Sampled || names_step_ || family_ == Family::WideAndNarrow;
    const bool has_steps = needs_steps || !dice_.one_in(3);
    const bool is_sweep = dice_.one_in(2);
    const std::string method = is_sweep                       ? "sweep"
                               : has_steps || dice_.one_in(2) ? "damped"
                                                              : dice_.pick({"anderson", "newton"});
    const std::string budget = has_steps
                                   ? fill("steps = $0", {dice_.pick({"0", "1", "3", "3", "12", "12", "40"})})
                                   : fill("tol = 1e-4, max_steps = $0", {dice_.pick({"6", "60", "60"})});
    say("solve $0($1, rate = $2$3)",
        {method, budget, dice_.pick({"1", "1", "0.5", "0.8"}), is_sweep && dice_.one_in(2) ? order() : ""});
    if (dice_.one_in(6)) say("rate $0 = 0.25", {dice_.pick(units_).array.name});
  }

  void write_phase(int phase) {
    const std::string name = "p" + std::to_string(phase);
    const std::string origin = phase > 0 && dice_.one_in(2) ? " from p" + std::to_string(dice_.below(phase))
                               : dice_.one_in(6)            ? " from last " + name
                                                            : "";
    say("phase $0$1 {", {name, origin});
    const bool has_error =
        family_ != Family::Sampled && !names_step_ && (family_ == Family::Rules || dice_.one_in(2));
    if (has_error) write_error();
    if (!is_paired() && units_.size() > 1 && dice_.one_in(3)) {
      const Declared array = dice_.pick(units_).array;
      const Scope scope = write_.indices(array.shape);
      say("clamp $0 = $1", {element(array.name, scope), write_.any(fixed_, scope, 1)});
    }
    if (dice_.one_in(6)) write_start();
    write_solver();
    say("}");
    if (has_objective_ || has_error)
      objective_ += fill(objective_.empty() ? "$0" : dice_.pick({" - $0", " + 0.5 * $0"}), {name});
  }

  void write_report(int phase) {
    const Declared array = dice_.pick(units_).array;
    const std::string place = " in p" + std::to_string(phase);
    const std::string name = write_.name_array("r", {}).name;
    if (array.shape.size() == 1 && dice_.one_in(4))
      return say("report $0 = accuracy($1, $2)$3", {name, write_.input(array.shape).name, array.name, place});
    const Scope scope = write_.indices(array.shape);
    const std::string value = fill("$0 * $1", {element(array.name, scope), write_.any(all_, scope, 1)});
    const std::string when = place + (dice_.one_in(3) ? " each step" : "");
    if (dice_.one_in(2)) return say("report $0 = $1$2", {element(name, scope), value, when});
    say("report $0 = $1$2", {name, reduction("sum", scope, value), when});
  }

  void write_phases() {
    const int phases = dice_.pick({1, 1, 2, 2, 3});
    for (int phase = 0; phase < phases; ++phase) write_phase(phase);
    for (int64_t k = dice_.below(3); k > 0; --k) write_report(static_cast<int>(dice_.below(phases)));
  }

  // A large eps keeps rounding from deciding the sign of a step.
  void write_learning() {
    if (objective_.empty() || write_.declarations().find("param") == std::string::npos) return;
    say("learn $0 $1 with $2",
        {dice_.pick({"minimize", "maximize"}), objective_,
         dice_.pick({"sgd(lr = 1)", "sgd(lr = 0.5, momentum = 0.9, decay = 0.1)",
                     "adam(lr = 0.1, eps = 0.01)", "adamw(lr = 0.1, eps = 0.01, decay = 0.1)",
                     "normalized(lr = 0.5, eps = 0.01)"})});
  }

  Dice dice_;
  ExpressionWriter write_;
  Family family_;
  std::vector<Extent> extents_;
  Vocabulary fixed_;  // what does not depend on the units
  Vocabulary all_;    // the units, and lets of them
  std::vector<Unit> units_;
  bool names_step_ = false;
  bool has_objective_ = false;  // in every phase
  std::string objective_;
  std::string statements_;
};

}  // namespace

std::string random_program(uint64_t seed) { return ProgramWriter(seed).run(); }

}  // namespace settle::test

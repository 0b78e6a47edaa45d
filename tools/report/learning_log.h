// Learning curves, gathered from the callbacks of Network::fit.
#pragma once

#include "tools/api/network.h"

namespace settle::report {

// One line of a chart, against epochs.
struct Curve {
  enum class Kind {
    Main,
    Sample,  // one of many, drawn faintly
    Health,  // shown only if it changes
  };
  std::string chart;
  std::string name;
  Kind kind = Kind::Main;
  std::vector<std::pair<double, double>> points;
};

class LearningLog {
 public:
  // Now and then it relaxes `probes`, which are inputs, to follow each phase's objective.
  LearningLog(Network& network, Arrays probes, SolverOptions solver)
      : network_(network), probes_(std::move(probes)), solver_(std::move(solver)) {}

  void add(const Progress& progress);
  void add(const EpochResult& epoch);
  const std::vector<Curve>& curves() const { return curves_; }

 private:
  void note(const std::string& chart, const std::string& name, double epoch, double value,
            Curve::Kind kind = Curve::Kind::Main);
  void note_samples(const std::string& chart, double epoch, const std::vector<double>& values);
  void probe(double epoch, double epochs);

  Network& network_;
  Arrays probes_;
  SolverOptions solver_;
  double next_probe_ = 0;  // in epochs
  std::vector<Curve> curves_;
};

}  // namespace settle::report

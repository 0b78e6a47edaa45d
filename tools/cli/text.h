// Results as text for people.
#pragma once

#include "tools/api/network.h"

namespace settle::cli {

// "1 sample", "3 samples"
std::string count_of(int64_t count, std::string_view noun);

// "0.11 ms", "4.2 s", "3 min 20 s"
std::string format_seconds(double seconds);

// All of a small array; the start, range and shape of a large one.
std::string format_values(const Tensor& values);

// A heading and a line for each array, or nothing if there are none.
std::string format_arrays(std::string_view heading, const Arrays& arrays);

// "98.51%" for an accuracy, or else "0.012"
std::string format_report(const Network& network, const std::string& name, double value);

// "accuracy 98.51%, mse 0.012". Reports that are arrays are left out.
std::string format_reports(const Network& network, const std::map<std::string, double>& reports);
std::map<std::string, double> scalar_reports(const Arrays& reports);

// A line for each phase that was run: its steps, and how far from a fixed point it ended.
std::string format_phases(const Network& network, const Tally& tally);

std::string format_evaluation(const Network& network, std::string_view split, const Evaluation& evaluation);

std::string format_rewrites(const std::vector<Rewrite>& rewrites);

}  // namespace settle::cli

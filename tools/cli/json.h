// Results as JSON lines on standard output. A number that is not finite is null; any other reads back
// exactly.
#pragma once

#include "tools/api/network.h"

namespace settle::cli {

void print_json_text(const std::string& key, const std::string& text);
void print_json_applied(const Arrays& next);
void print_json(const Result& result);
void print_json(const Network& network, const EpochResult& epoch);
void print_json(const Network& network, const FitResult& result);
void print_json(const Network& network, const Evaluation& evaluation, double seconds);
void print_json(const BenchResult& result);
void print_json(const CheckResult& result);

}  // namespace settle::cli

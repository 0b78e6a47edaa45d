// The commands, and what they share.
#pragma once

#include "tools/api/network.h"
#include "tools/cli/arguments.h"

namespace settle::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFault = 1;  // in the program, the data or the call
inline constexpr int kNotConverged = 2;
inline constexpr int kCheckFailed = 2;
inline constexpr int kInterrupted = 130;

int derive_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int run_command(const Arguments& arguments);
int train_command(const Arguments& arguments);
int eval_command(const Arguments& arguments);
int compile_command(const Arguments& arguments);
int bench_command(const Arguments& arguments);

// Its warnings, and its rewrites if they were asked for, go to standard error.
Network open_network(const Arguments& arguments, bool quiet = false);

// Loads each --load in turn, and returns the inputs and starting values among their arrays.
Arrays load_files(Network& network, const Arguments& arguments);

// The same, for a command whose samples come from --data. Throws UsageError if there are any such arrays.
void load_parameters(Network& network, const Arguments& arguments);

void warn_of_untrained(const Network& network);
// --data, where it may be left out.
std::optional<Dataset> optional_data(const Network& network, const Arguments& arguments);

// The first test samples. A single one has no batch axis.
Arrays first_samples(const Dataset& data, int64_t count);

// For `bench` and `compile`. The data must outlive the result.
KernelOptions kernel_options(const Arguments& arguments, const std::optional<Dataset>& data);

// Says on standard error if any sample failed, and returns whether too many did.
bool warn_of_failures(const Network& network, const Tally& tally, double max_failed);

}  // namespace settle::cli

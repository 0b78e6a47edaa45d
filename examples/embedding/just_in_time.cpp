// Compiles the program that it is given, trains it on a sine wave and runs it. Eigen holds the data.
#include <iostream>

#include "tools/api/eigen.h"
#include "tools/api/network.h"

int main(int argc, char** argv) try {
  if (argc != 2) throw settle::UsageError("usage: just_in_time curve.ign");
  auto network = settle::Network::from_file(argv[1], {.constants = {{"hidden", "24"}}, .threads = 1});

  Eigen::VectorXf x = Eigen::VectorXf::LinSpaced(64, -3, 3);
  Eigen::VectorXf y = x.array().sin();
  const settle::Split samples =
      network.make_split({{"x", settle::as_tensor(x)}, {"y", settle::as_tensor(y)}});
  network.fit({.train = samples}, {.epochs = 3000, .batch = x.size()});

  const settle::Result result = network.relax({{"x", settle::as_tensor(x)}}, {.phase = "free"});
  const auto guess = settle::as_vector<float>(result.reports.at("guess"));
  std::cout << "largest output weight: " << settle::as_vector<float>(network.parameters().at("v")).maxCoeff()
            << "\nroot mean square error: " << (guess - y).norm() / std::sqrt(x.size()) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

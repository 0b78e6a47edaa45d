// The `settle` program, run as a user runs it.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "runtime/data/arrays.h"
#include "runtime/data/file.h"
#include "tests/api/programs.h"

namespace settle::testing {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

struct Outcome {
  int status = 0;  // minus the signal, if one ended it
  std::string out;
  std::string error;

  // Every line must be JSON.
  Json last() const {
    Json line;
    std::istringstream lines(out);
    for (std::string text; std::getline(lines, text);) line = Json::parse(text);
    return line;
  }
};

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

// Runs programs in a folder of their own, which holds their kernel cache too.
class Shell : public Scratch {
 public:
  pid_t start(const Words& command) const {
    Words words = Words{"env", "SETTLE_CACHE_DIR=cache", "OMP_NUM_THREADS=1"} + command;
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder().c_str());
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "error", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE(error == 0);
    return child;
  }

  Outcome wait(pid_t child) const {
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read("out"), read("error")};
  }

  Outcome settle(const Words& words) const { return wait(start(Words{SETTLE_PROGRAM} + words)); }

  Json result(const Words& words) const {
    const Outcome outcome = settle(words + Words{"--json"});
    REQUIRE_MESSAGE(outcome.status == 0, outcome.error);
    return outcome.last();
  }

  std::string read(const std::string& name) const { return data::read_file(folder() / name); }
};

TEST_CASE("each case gives its expected F, fixed point, objective and gradient") {
  const Shell shell;
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator(SETTLE_SOURCE_DIR "/tests/cases")) {
    if (entry.path().extension() != ".ign") continue;
    const auto beside = [&](const char* ending) {
      return std::filesystem::path(entry).replace_extension(ending);
    };
    INFO(entry.path().string());
    const Words run{"run", entry.path(), "--load", beside(".values.json"), "--precision", "f64"};
    Json got = shell.result(run);
    got.update(shell.result(run + Words{"--apply"}));
    const Json wanted = Json::parse(data::read_file(beside(".expected.json"))).flatten();
    for (const auto& item : wanted.items()) {
      INFO(item.key());
      CHECK(got.at(Json::json_pointer(item.key())).get<double>() ==
            doctest::Approx(item.value().get<double>()).epsilon(1e-8));
    }
    ++cases;
  }
  CHECK(cases >= 13);
}

TEST_CASE("check gives its findings, and exits with 2 if it fails") {
  const Shell shell;
  shell.write("net.ign", kGeometric);
  shell.write("drift.ign", "param w ~ uniform(1, 2)\nunit z\nenergy w * z\nsolve damped(steps = 3)");
  shell.write("stripes.ign", kStripesClassifier);
  const Json passed = shell.result({"check", "stripes.ign", "--data", "stripes", "--entries", "8"});
  CHECK(passed["passed"] == true);
  CHECK(passed["drawn"].empty());
  CHECK(passed["phases"]["taught"]["parameters"]["U"]["probes"].size() == 8);
  CHECK(has(shell.settle({"check", "net.ign"}).out, "the check passed"));
  const Outcome failed = shell.settle({"check", "drift.ign"});
  CHECK(failed.status == 2);
  CHECK(has(failed.out, "no sample reached a fixed point"));
}

TEST_CASE("run gives a status, and a gradient only where there is one") {
  const Shell shell;
  shell.write("net.ign", kGeometric);
  shell.write("one.json", R"({"x": [1, 3], "w": [1, 2], "gain": 0.5})");
  shell.write("two.json", R"({"gain": [0, 3]})");
  const Words run{"run", "net.ign", "--load", "one.json"};
  CHECK(shell.result(run)["reports"]["size"].get<double>() == doctest::Approx(14).epsilon(1e-4));
  CHECK(has(shell.settle(run).out, "converged after"));

  const Outcome limited = shell.settle(run + Words{"--max-steps", "1", "--json"});
  CHECK(limited.status == 2);
  CHECK(limited.last()["status"] == "step_limit");
  CHECK(limited.last()["gradient"].is_null());
  CHECK(has(limited.error, "sample 0 ended as step_limit in phase 'main' at step 1"));

  const Outcome mixed = shell.settle(run + Words{"--load", "two.json", "--json"});
  CHECK(mixed.status == 2);
  CHECK(mixed.last()["status"] == Json{"converged", "diverged"});

  shell.write("path.ign",
              "unit s\nrule s = s + 1\nsolve damped(steps = 3)\nreport path = s in main each step\n"
              "report hole = log(s - 5) in main\n");
  CHECK(shell.settle({"run", "path.ign", "--json"}).last()["reports"] ==
        Json::parse(R"({"path": [1, 2, 3], "hole": null})"));
}

TEST_CASE("a fault in the program, the data or the call exits with 1 and names its cause") {
  const Shell shell;
  shell.write("net.ign", kStripesClassifier);
  shell.write("bad.ign", "unit z\nrule z = y\n");
  shell.write("idle.ign", "input image[16]\nunit z\nrule z = 1\n");
  shell.write("slip.json", R"({"imgae": 1})");
  shell.write("taken", "someone's work");
  const Words train{"train", "net.ign", "--data", "stripes"};
  const std::pair<Words, std::string> faults[] = {
      {{}, "there is no command"},
      {{"trian", "net.ign"}, "did you mean 'train'?"},
      {{"run", "absent.ign"}, "absent.ign"},
      {{"derive", "bad.ign"}, "bad.ign:2:10"},
      {{"run", "net.ign", "--load", "slip.json"}, "did you mean 'image'?"},
      {{"run", "net.ign"}, "the input 'image' has no values"},
      {{"run", "net.ign", "-D", "hidden"}, "is not NAME=VALUE"},
      {{"run", "net.ign", "--precision", "f8"}, "f8"},
      {{"run", "net.ign", "--disable", "everything"}, "there is no pass 'everything'"},
      {{"run", "net.ign", "--seed", "-1"}, "'-1' is not a whole number"},
      {{"train", "net.ign"}, "--data"},
      {{"train", "idle.ign", "--data", "stripes"}, "does not say what to learn"},
      {train + Words{"--epoch", "1"}, "did you mean '--epochs'?"},
      {train + Words{"--batch", "0"}, "batch must be from 1"},
      {train + Words{"--validation", "12"}, "cannot hold out 12 of 12"},
      {train + Words{"--save", "taken"}, "taken already exists"},
      {train + Words{"--save", "absent/run"}, "absent/run"},
      {train + Words{"--resume", "taken"}, "taken"},
  };
  for (const auto& fault : faults) {
    const Outcome outcome = shell.settle(fault.first);
    INFO(fault.second, " in: ", outcome.error);
    CHECK(outcome.status == 1);
    CHECK(has(outcome.error, fault.second));
  }
  CHECK(shell.read("taken") == "someone's work");
  CHECK(has(shell.settle({"derive", "bad.ign", "--json"}).last()["error"], "bad.ign:2:10"));
}

TEST_CASE("train, eval, bench, derive and compile work on one program") {
  const Shell shell;
  shell.write("net.ign", kStripesClassifier);
  const Json trained =
      shell.result({"train", "net.ign", "--data", "stripes", "--save", "run", "--metrics", "log.csv"});
  CHECK(trained["accuracy"] == 1.0);
  CHECK(trained["unconverged"] == 0);
  CHECK(trained["training"]["phases"]["taught"]["worst_residual"] > 0);
  CHECK(std::ranges::count(shell.read("log.csv"), '\n') == 61);
  CHECK(shell.result({"eval", "net.ign", "--data", "stripes", "--load", "run"})["accuracy"] == 1.0);
  CHECK(shell.result({"eval", "net.ign", "--data", "stripes"})["accuracy"] < 1.0);
  CHECK(has(shell.settle({"train", "net.ign", "--data", "stripes"}).out,
            "after 5 fixed steps, the relative residual is"));
  const Json timed = shell.result({"bench", "net.ign", "--batch", "8"});
  CHECK((timed["seconds_per_step"] > 0 && timed["compile_seconds"] > 0 && timed["mean_steps"] == 5.0));
  CHECK(has(shell.settle({"derive", "net.ign", "--format", "latex"}).out, "\\frac{\\partial"));
  const std::pair<std::string, std::string> stages[] = {{"ir", "optimizer/mean/U"},
                                                        {"loops", "optimizer/mean/U"},
                                                        {"llvm", "define "},
                                                        {"asm", ".text"},
                                                        {"c", "net_train"}};
  CHECK(shell.result({"compile", "net.ign", "-o", "net.so"})["header"] == "net.h");
  for (const char* kernel : {"net_relax", "net_gradient", "net_train"})
    CHECK(has(shell.read("net.h"), kernel));
  for (const auto& [stage, mark] : stages)
    CHECK(has(shell.settle({"compile", "net.ign", "--emit", stage}).out, mark));
}

TEST_CASE("training that diverges exits with 2") {
  const Shell shell;
  shell.write("net.ign", kGeometric);
  shell.write("data.csv", "x[0],x[1],gain\n1,1,3\n1,2,3\n");
  for (const char* command : {"train", "eval"}) {
    const Outcome outcome = shell.settle({command, "net.ign", "--data", "data.csv"});
    CHECK(outcome.status == 2);
    CHECK(has(outcome.error, "ended as diverged"));
  }
}

TEST_CASE("a run that signals cut short gives the bytes of an unbroken one") {
  const Shell shell;
  shell.write("net.ign", kStripesMachine);
  const Words train{"train", "net.ign", "--data", "stripes", "--epochs", "1000", "--json"};
  REQUIRE(shell.settle(train + Words{"--save", "whole"}).status == 0);
  const Words resume = train + Words{"--save", "broken", "--resume"};
  for (const int signal : {SIGINT, SIGKILL, SIGTERM}) {
    const pid_t child = shell.start(Words{SETTLE_PROGRAM} + resume);
    while (shell.read("out").empty() && shell.read("error").empty()) std::this_thread::yield();
    kill(child, signal);
    // On a busy machine, the run may be over before the signal comes.
    const int status = shell.wait(child).status;
    CHECK((status == (signal == SIGKILL ? -SIGKILL : 130) || status == 0));
  }
  CHECK(shell.settle(resume).status == 0);
  CHECK(shell.read("whole") == shell.read("broken"));
}

#ifdef SETTLE_MPIEXEC
Outcome under_mpi(const Shell& shell, const std::string& ranks, const Words& words) {
  // Open MPI keeps memory to the end, which a sanitizer would take for leaks.
  const Words launch{"LSAN_OPTIONS=detect_leaks=0",
                     SETTLE_MPIEXEC,
                     "--allow-run-as-root",
                     "--oversubscribe",
                     "-n",
                     ranks,
                     SETTLE_PROGRAM};
  return shell.wait(shell.start(launch + words));
}

TEST_CASE("ranks train as one process does") {
  const Shell shell;
  shell.write("net.ign", kStripesMachine);
  const Words train{"train", "net.ign", "--data", "stripes", "--precision", "f64", "--json"};
  const Outcome alone = shell.settle(train + Words{"--save", "1.safetensors"});
  const Arrays wanted = data::load_arrays(shell.folder() / "1.safetensors");
  // The last batch has one sample, so some ranks have none of it.
  for (const std::string ranks : {"2", "4"}) {
    const Outcome outcome = under_mpi(shell, ranks, train + Words{"--save", ranks + ".safetensors"});
    REQUIRE_MESSAGE(outcome.status == 0, outcome.error);
    CHECK(std::ranges::count(outcome.out, '\n') == std::ranges::count(alone.out, '\n'));
    CHECK(outcome.last()["active"] == alone.last()["active"]);
    const Arrays got = data::load_arrays(shell.folder() / (ranks + ".safetensors"));
    REQUIRE(got.size() == wanted.size());
    for (const auto& [name, values] : wanted) {
      double worst = 0;
      for (int64_t i = 0; i < values.size(); ++i)
        worst = std::max(worst, std::abs(got.at(name).get(i) - values.get(i)));
      CHECK_MESSAGE(worst < 1e-7, name);
    }
  }
}

TEST_CASE("a job fails as a whole, whether one rank stops or all do") {
  const Shell shell;
  shell.write("net.ign", kGeometric);
  shell.write("data.csv", "x[0],x[1],gain\n1,1,3\n1,2,3\n");
  shell.write("taken", "");
  const Words train{"train", "net.ign", "--data", "data.csv"};
  CHECK(under_mpi(shell, "2", train + Words{"--save", "taken"}).status == 1);
  const Outcome diverged = under_mpi(shell, "2", train);
  CHECK(diverged.status == 2);
  CHECK(has(diverged.error, "2 of the last 2 samples"));
}
#endif

}  // namespace
}  // namespace settle::testing

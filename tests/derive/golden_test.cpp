#include "tests/support/golden.h"

#include "compiler/derive/describe.h"
#include "tests/derive/support.h"

namespace settle::test {
namespace {

constexpr const char* kFolder = SETTLE_SOURCE_DIR "/tests/derive/golden";

std::string described(const std::string& source, derive::Format format) {
  const derive::Model model = model_of(source);
  std::string text;
  for (const dsl::Diagnostic& warning : model.warnings) text += dsl::render(model.program->sources, warning);
  return text + derive::describe(model, format);
}

TEST_CASE("the derivation as text") {
  check_goldens(std::filesystem::path(kFolder) / "text.txt",
                [](const std::string& source) { return described(source, derive::Format::Text); });
}

TEST_CASE("the derivation as LaTeX") {
  check_goldens(std::filesystem::path(kFolder) / "latex.txt",
                [](const std::string& source) { return described(source, derive::Format::Latex); });
}

TEST_CASE("diagnostics") {
  check_goldens(std::filesystem::path(kFolder) / "refused.txt", [](const std::string& source) -> std::string {
    const auto program = dsl::load_text(source, "net.ign");
    try {
      derive::derive_model(program);
    } catch (const dsl::CompileError& error) {
      return error.what();
    }
    FAIL("the program was accepted");
    return {};
  });
}

TEST_CASE("the text stays short where a function doubles its argument at each call") {
  std::string call = "x";
  for (int k = 0; k < 12; ++k) call.insert(0, "f(").append(")");
  const std::string text =
      described("unit x\nfn f(a) = tanh(a) * sigmoid(a)\nenergy " + call, derive::Format::Text);
  CHECK(text.size() < 4000);
}

}  // namespace
}  // namespace settle::test

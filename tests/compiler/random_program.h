// Seeded, well-typed programs that between them cover the language.
#pragma once

#include <cstdint>
#include <string>

namespace settle::test {

// It has one statement a line, and always says what to learn unless no phase has an objective.
std::string random_program(uint64_t seed);

}  // namespace settle::test

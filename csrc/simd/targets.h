#pragma once

#include <string>
#include <vector>

namespace fagans {

// The instruction sets that were compiled and that this processor has, best first.
std::vector<std::string> InstructionSets();

// Makes every kernel use one of them, so that tests can reach each. Not thread-safe.
void UseInstructionSet(const std::string& name);

}  // namespace fagans

#pragma once

#include <string>
#include <vector>

namespace fagans {

// The instruction sets that were compiled and that this processor has, best first.
std::vector<std::string> InstructionSets();

// Makes every kernel use the named one, so that tests can cover each. Not thread-safe.
void UseInstructionSet(const std::string& name);

}  // namespace fagans

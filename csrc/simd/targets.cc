#include "simd/targets.h"

#include <hwy/highway.h>

#include <stdexcept>

namespace fagans {
namespace {

const std::vector<int64_t> available = hwy::SupportedAndGeneratedTargets();

std::string Name(int64_t target) {
  std::string name = hwy::TargetName(target);
  return name.rfind("AVX3", 0) == 0 ? name.replace(0, 4, "AVX-512") : name;
}

}  // namespace

std::vector<std::string> InstructionSets() {
  std::vector<std::string> names;
  for (const int64_t target : available) names.push_back(Name(target));
  return names;
}

void UseInstructionSet(const std::string& name) {
  for (const int64_t target : available) {
    if (Name(target) == name) return hwy::SetSupportedTargetsForTest(target);
  }
  throw std::invalid_argument("no such instruction set here: " + name);
}

}  // namespace fagans

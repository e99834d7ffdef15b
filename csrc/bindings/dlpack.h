#pragma once

#include "bindings/arrays.h"

namespace fagans::bindings {

// The array in a DLPack capsule. Strides are in bytes.
struct ForeignArray {
  std::uintptr_t address;
  std::vector<std::int64_t> shape, strides;
  std::string dtype;  // As NumPy would name it.
};

// The capsule is not consumed: whoever holds it keeps the array alive.
ForeignArray ReadCapsule(const py::capsule& capsule);

}  // namespace fagans::bindings

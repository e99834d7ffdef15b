#include "bindings/arrays.h"

namespace fagans::bindings {

void BindVideo(py::module_&) {}

}  // namespace fagans::bindings

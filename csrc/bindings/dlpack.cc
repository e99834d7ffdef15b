#include "bindings/dlpack.h"

namespace fagans::bindings {
namespace {

// DLPack's DLTensor, with which a "dltensor" capsule begins. Its layout is a stable ABI.
struct Tensor {
  void* data;
  std::int32_t device_type, device_id, ndim;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  const std::int64_t *shape, *strides;
  std::uint64_t byte_offset;
};

}  // namespace

ForeignArray ReadCapsule(const py::capsule& capsule) {
  const auto* tensor = static_cast<const Tensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (!tensor) throw py::error_already_set();
  constexpr const char* kKinds[] = {"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
  const bool known = tensor->code < std::size(kKinds) && tensor->lanes == 1;
  ForeignArray array{reinterpret_cast<std::uintptr_t>(tensor->data) + tensor->byte_offset,
                     {tensor->shape, tensor->shape + tensor->ndim},
                     std::vector<std::int64_t>(tensor->ndim),
                     (known ? kKinds[tensor->code] : "other") + std::to_string(tensor->bits)};
  std::int64_t packed = 1;  // Without strides, the array is packed.
  for (int axis = tensor->ndim; axis--; packed *= array.shape[axis])
    array.strides[axis] = (tensor->strides ? tensor->strides[axis] : packed) * (tensor->bits / 8);
  return array;
}

}  // namespace fagans::bindings

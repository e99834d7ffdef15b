# What the Python package needs of the build: the extension, and the face models.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
pybind11_add_module(_core NO_EXTRAS
  csrc/bindings/appearance.cc
  csrc/bindings/arrays.cc
  csrc/bindings/colour.cc
  csrc/bindings/dlpack.cc
  csrc/bindings/face.cc
  csrc/bindings/geometry.cc
  csrc/bindings/gpu.cc
  csrc/bindings/image.cc
  csrc/bindings/jpeg.cc
  csrc/bindings/module.cc
  csrc/bindings/render.cc
  csrc/bindings/video.cc)
# As one file they instantiate pybind11 once. So their private names must not clash.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# They only convert arguments, so -O3 would add a quarter to their compilation for nothing.
target_compile_options(_core PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-O2>)
target_link_libraries(_core PRIVATE fagans_core)
target_compile_definitions(_core PRIVATE FAGANS_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
install(TARGETS _core DESTINATION fagans_fast)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "from importlib.metadata import files\nfor f in files('pybind11'):\n  if f.name == 'LICENSE': print(f.locate().as_posix(), end=';')"
  OUTPUT_VARIABLE pybind11_licence)
ship_licence(pybind11 ${pybind11_licence})

set(face_models ${CMAKE_BINARY_DIR}/faces)
add_custom_command(
  OUTPUT ${face_models}/manifest.json
  COMMAND Python::Interpreter -B ${PROJECT_SOURCE_DIR}/csrc/tools/get_face_models.py ${face_models}
          $<$<BOOL:${FAGANS_FACE_MODELS}>:--source=${FAGANS_FACE_MODELS}>
  DEPENDS csrc/tools/get_face_models.py csrc/tools/tflite_to_onnx.py
  COMMENT "Converting MediaPipe's face models"
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(face_models ALL DEPENDS ${face_models}/manifest.json)
install(DIRECTORY ${face_models} DESTINATION fagans_fast/models)

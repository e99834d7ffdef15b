cmake_minimum_required(VERSION 3.25)
project(fagans_fast LANGUAGES C CXX)

set(FAGANS_CUDA AUTO CACHE STRING "CUDA kernels for this machine's GPUs (AUTO), all (ON) or none (OFF)")
set(FAGANS_CUDA_ARCHITECTURES "" CACHE STRING "The GPUs to compile kernels for, in place of those")
option(FAGANS_BUNDLE_LIBRARIES "Build the libraries in, even if the system has them" OFF)
option(FAGANS_REQUIRE_JPEG_SIMD "Fail, rather than build a slow libjpeg-turbo without NASM" OFF)
option(FAGANS_SANITIZE "Check memory and undefined behaviour at run time" OFF)
set(FAGANS_FACE_MODELS "" CACHE PATH "A folder with MediaPipe's .tflite files; empty: pip gets them")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Threads REQUIRED)
include(csrc/cmake/libraries.cmake)

if(MSVC)
  # /EHc would assume that C functions never throw, but libjpeg's errors reach us as exceptions.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:/EHs;/EHc-;/permissive-;/bigobj>")
elseif(MINGW)
  # GCC does not align Windows' stack for AVX vectors: https://gcc.gnu.org/PR54412
  add_compile_options(-Wa,-mbig-obj $<$<CXX_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
endif()

if(FAGANS_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()

add_library(fagans_core STATIC
  csrc/appearance/gain.cc
  csrc/base/thread_pool.cc
  csrc/colour/table.cc
  csrc/face/landmarks.cc
  csrc/face/lighting.cc
  csrc/face/regions.cc
  csrc/geometry/alignment.cc
  csrc/geometry/dense_mesh.cc
  csrc/geometry/landmark_fit.cc
  csrc/geometry/spline.cc
  csrc/gpu/appearance_program.cc
  csrc/gpu/arena.cc
  csrc/gpu/host_stream.cc
  csrc/gpu/render.cc
  csrc/gpu/runner.cc
  csrc/gpu/search_program.cc
  csrc/image/crop.cc
  csrc/image/image.cc
  csrc/jpeg/amend.cc
  csrc/jpeg/coefficients.cc
  csrc/jpeg/decode.cc
  csrc/jpeg/huffman.cc
  csrc/jpeg/jpeg.cc
  csrc/render/layer.cc
  csrc/render/render_cpu.cc
  csrc/simd/targets.cc
  csrc/video/landmark_filter.cc
  csrc/video/mesh_flow.cc
  csrc/video/still_edit.cc
  csrc/video/yuv.cc)
target_include_directories(fagans_core PUBLIC csrc)
target_link_libraries(fagans_core PUBLIC hwy::hwy fagans_jpeg PRIVATE Ceres::ceres Threads::Threads)
# Scalable vectors cannot be members of a struct, and SSSE3 would only add build time.
set(unused_targets "HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3")
# An editable install stays on this machine, so it needs no kernels that cannot run here.
if(SKBUILD_STATE STREQUAL "editable")
  include(CheckCXXSourceRuns)
  check_cxx_source_runs([[int main() { return !!__builtin_cpu_supports("avx512f"); }]] LACKS_AVX512)
  if(LACKS_AVX512)
    string(APPEND unused_targets "|HWY_AVX3|HWY_AVX3_DL")
  endif()
endif()
target_compile_definitions(fagans_core PUBLIC "HWY_DISABLED_TARGETS=(${unused_targets})")
set(arithmetic -fno-math-errno -ffp-contract=fast)
if(NOT MSVC)
  target_compile_options(fagans_core PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;${arithmetic}>")
else()
  list(TRANSFORM arithmetic PREPEND /clang:)
  target_compile_options(fagans_core PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:${arithmetic}>")
endif()
include(csrc/cmake/cuda.cmake)

# Plain CMake, as in a cross-compilation, builds the core alone. The rest is the Python package's.
if(NOT SKBUILD)
  return()
endif()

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

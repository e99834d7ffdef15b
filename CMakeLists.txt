cmake_minimum_required(VERSION 3.25)
project(fagans_fast LANGUAGES C CXX)

option(FAGANS_CUDA "Build the CUDA kernels, if nvcc 12 or later is found" ON)
option(FAGANS_BUNDLE_LIBRARIES "Build the libraries in, even if the system has them" OFF)
option(FAGANS_SANITIZE "Check memory and undefined behaviour at run time" OFF)
set(FAGANS_FACE_MODELS "" CACHE PATH "A folder with MediaPipe's .tflite files; empty: pip gets them")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
include(csrc/cmake/libraries.cmake)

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
  csrc/simd/targets.cc)
include(csrc/video/sources.cmake)
target_include_directories(fagans_core PUBLIC csrc)
target_link_libraries(fagans_core PUBLIC hwy::hwy fagans_jpeg PRIVATE Ceres::ceres Threads::Threads)
# Scalable vectors cannot be members of a struct, and SSSE3 would only add build time.
target_compile_definitions(fagans_core PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3)")
target_compile_options(fagans_core PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:-Wall;-Wextra;-fno-math-errno;-ffp-contract=fast>")

include(CheckLanguage)
check_language(CUDA)
if(FAGANS_CUDA AND CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
endif()
if(FAGANS_CUDA AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  target_sources(fagans_core PRIVATE csrc/gpu/cuda_stream.cu)
  # A card runs the code of its own major version. Newer ones compile the last entry's PTX.
  set(architectures 75-real 80-real 90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    set(architectures 75-real 80-real 90-real 100-real 120)
  endif()
  set(FAGANS_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPUs to compile kernels for")
  set_target_properties(fagans_core PROPERTIES CUDA_ARCHITECTURES "${FAGANS_CUDA_ARCHITECTURES}"
                        CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static)
  # Kernels call constexpr functions. A call to any other host function must not compile.
  target_compile_options(fagans_core PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--Werror=cross-execution-space-call;--threads=0>")
else()
  target_sources(fagans_core PRIVATE csrc/gpu/without_cuda.cc)
endif()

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
target_link_libraries(_core PRIVATE fagans_core)
target_compile_definitions(_core PRIVATE FAGANS_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
install(TARGETS _core DESTINATION fagans_fast)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "from importlib.metadata import files\nfor f in files('pybind11'):\n  if f.name == 'LICENSE': print(f.locate(), end=';')"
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

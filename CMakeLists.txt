cmake_minimum_required(VERSION 3.25)
project(fagans_fast LANGUAGES C CXX)

set(FAGANS_CUDA AUTO CACHE STRING "CUDA kernels for this machine's GPUs (AUTO), all (ON) or none (OFF)")
set(FAGANS_CUDA_ARCHITECTURES "" CACHE STRING "The GPUs to compile kernels for, in place of those")
option(FAGANS_ALL_INSTRUCTION_SETS "Compile every one, even for an editable install" OFF)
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

# Plain CMake, as in a cross-compilation, builds the core alone. The extension is declared first so
# that its long compilation starts first.
if(SKBUILD)
  include(csrc/cmake/package.cmake)
endif()

add_library(fagans_core STATIC
  csrc/render/render_cpu.cc  # The slowest to compile, so it starts first.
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
  csrc/simd/targets.cc
  csrc/video/landmark_filter.cc
  csrc/video/mesh_flow.cc
  csrc/video/static_averager.cc
  csrc/video/yuv.cc)
set(standard_headers algorithm array cmath functional map memory optional stdexcept string vector)
list(TRANSFORM standard_headers REPLACE ".+" [[$<$<COMPILE_LANGUAGE:CXX>:<\0$<ANGLE-R>>]])
target_precompile_headers(fagans_core PRIVATE ${standard_headers})
target_include_directories(fagans_core PUBLIC csrc)
target_link_libraries(fagans_core PUBLIC hwy::hwy fagans_jpeg PRIVATE Ceres::ceres Threads::Threads)
set(arithmetic -fno-math-errno -ffp-contract=fast)
if(NOT MSVC)
  target_compile_options(fagans_core PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;${arithmetic}>")
else()
  list(TRANSFORM arithmetic PREPEND /clang:)
  target_compile_options(fagans_core PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:${arithmetic}>")
endif()
include(csrc/cmake/instruction_sets.cmake)
include(csrc/cmake/cuda.cmake)

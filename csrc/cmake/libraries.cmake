# Ceres, Highway and libjpeg-turbo: the system's, or else small static builds of pinned releases.
# To build those offline, point FETCHCONTENT_SOURCE_DIR_<NAME> at unpacked sources.
include(FetchContent)
set(BUILD_SHARED_LIBS OFF)
set(BUILD_TESTING OFF CACHE BOOL "" FORCE)
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(CMAKE_POLICY_VERSION_MINIMUM 3.5)

# Unpacks a release without adding it, since a library's own install rules must stay out of the wheel.
macro(fetch_release name url sha256)
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR not-added)
  FetchContent_MakeAvailable(${name})
endmacro()

# What is built in asks for its licence to go along.
function(ship_licence name)
  if(SKBUILD_METADATA_DIR)
    install(FILES ${ARGN} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party/${name})
  endif()
endfunction()

if(NOT FAGANS_BUNDLE_LIBRARIES)
  find_package(Ceres 2.1 QUIET COMPONENTS EigenSparse)
  find_package(hwy 1.0.3 QUIET)
  find_package(JPEG QUIET)
  if(JPEG_FOUND)
    include(CheckSymbolExists)
    set(CMAKE_REQUIRED_INCLUDES ${JPEG_INCLUDE_DIRS})
    check_symbol_exists(LIBJPEG_TURBO_VERSION_NUMBER jconfig.h JPEG_IS_TURBO)
  endif()
endif()

if(NOT Ceres_FOUND)
  fetch_release(eigen https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.bz2
                b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626)
  add_library(Eigen3::Eigen INTERFACE IMPORTED GLOBAL)
  target_include_directories(Eigen3::Eigen INTERFACE ${eigen_SOURCE_DIR})
  ship_licence(eigen ${eigen_SOURCE_DIR}/COPYING.MPL2)
  # Ceres calls find_package(Eigen3), which these files answer.
  file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/eigen3-config.cmake "set(EIGEN3_FOUND TRUE)")
  file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/eigen3-config-version.cmake
       "set(PACKAGE_VERSION 3.4.0)\nset(PACKAGE_VERSION_COMPATIBLE TRUE)")

  fetch_release(ceres http://ceres-solver.org/ceres-solver-2.1.0.tar.gz
                f7d74eecde0aed75bfc51ec48c91d01fe16a6bf16bce1987a7073286701e2fc6)
  foreach(feature GFLAGS SUITESPARSE CXSPARSE ACCELERATESPARSE LAPACK CUDA SCHUR_SPECIALIZATIONS
                  BUILD_EXAMPLES BUILD_BENCHMARKS PROVIDE_UNINSTALL_TARGET)
    set(${feature} OFF CACHE BOOL "" FORCE)
  endforeach()
  set(MINIGLOG ON CACHE BOOL "" FORCE)
  set(MINIGLOG_MAX_LOG_LEVEL -1 CACHE STRING "" FORCE)
  add_subdirectory(${ceres_SOURCE_DIR} ${ceres_BINARY_DIR} EXCLUDE_FROM_ALL SYSTEM)
  # Compiled in batches, its files instantiate Eigen far less often. These few clash with others.
  set_target_properties(ceres ceres_internal PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
  set(clashing gradient_checker.cc gradient_problem.cc trust_region_preprocessor.cc)
  list(TRANSFORM clashing PREPEND ${ceres_SOURCE_DIR}/internal/ceres/)
  set_source_files_properties(${clashing} TARGET_DIRECTORY ceres
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  ship_licence(ceres ${ceres_SOURCE_DIR}/LICENSE)
endif()

if(NOT hwy_FOUND)
  fetch_release(highway https://github.com/google/highway/archive/refs/tags/1.0.3.tar.gz
                566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e)
  foreach(feature CONTRIB EXAMPLES TESTS)
    set(HWY_ENABLE_${feature} OFF CACHE BOOL "" FORCE)
  endforeach()
  add_subdirectory(${highway_SOURCE_DIR} ${highway_BINARY_DIR} EXCLUDE_FROM_ALL SYSTEM)
  # Every 64-bit Arm processor has NEON. If Highway asks Linux, it also demands AES, which some lack.
  target_compile_definitions(hwy PUBLIC TOOLCHAIN_MISS_SYS_AUXV_H)
  add_library(hwy::hwy ALIAS hwy)
  ship_licence(highway ${highway_SOURCE_DIR}/LICENSE)
endif()

if(JPEG_IS_TURBO)
  add_library(fagans_jpeg ALIAS JPEG::JPEG)
else()
  fetch_release(jpeg https://github.com/libjpeg-turbo/libjpeg-turbo/archive/refs/tags/2.1.5.tar.gz
                254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c)
  # It must be the top of its own build. Its errors reach us as exceptions, through its frames.
  if(MSVC)
    set(jpeg_library ${jpeg_BINARY_DIR}/jpeg-static.lib)
    set(jpeg_options -DWITH_CRT_DLL=ON)
  else()
    set(jpeg_library ${jpeg_BINARY_DIR}/libjpeg.a)
    set(jpeg_options "-DCMAKE_C_FLAGS=-fexceptions -fvisibility=hidden")
  endif()
  if(CMAKE_CROSSCOMPILING)
    list(APPEND jpeg_options -DCMAKE_SYSTEM_NAME=${CMAKE_SYSTEM_NAME}
                             -DCMAKE_SYSTEM_PROCESSOR=${CMAKE_SYSTEM_PROCESSOR}
                             -DCMAKE_INSTALL_PREFIX=${jpeg_BINARY_DIR})  # Its default is c:/.
  endif()
  # Visual Studio's generator is handed its compiler as a toolset.
  if(NOT MSVC_IDE)
    list(APPEND jpeg_options -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
                             -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM})
  endif()
  include(ExternalProject)
  ExternalProject_Add(jpeg_build SOURCE_DIR ${jpeg_SOURCE_DIR} BINARY_DIR ${jpeg_BINARY_DIR}
    CMAKE_ARGS ${jpeg_options} -DCMAKE_BUILD_TYPE=Release -DCMAKE_POLICY_VERSION_MINIMUM=3.5
               -DCMAKE_ARCHIVE_OUTPUT_DIRECTORY_RELEASE=${jpeg_BINARY_DIR}
               -DCMAKE_OSX_ARCHITECTURES=${CMAKE_OSX_ARCHITECTURES}
               -DCMAKE_OSX_DEPLOYMENT_TARGET=${CMAKE_OSX_DEPLOYMENT_TARGET}
               -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF
               -DREQUIRE_SIMD=${FAGANS_REQUIRE_JPEG_SIMD}
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --config Release --target jpeg-static
    BUILD_BYPRODUCTS ${jpeg_library}
    INSTALL_COMMAND "")
  ship_licence(libjpeg-turbo ${jpeg_SOURCE_DIR}/LICENSE.md ${jpeg_SOURCE_DIR}/README.ijg)
  add_library(fagans_jpeg INTERFACE)
  add_dependencies(fagans_jpeg jpeg_build)
  target_include_directories(fagans_jpeg SYSTEM INTERFACE ${jpeg_SOURCE_DIR} ${jpeg_BINARY_DIR})
  target_link_libraries(fagans_jpeg INTERFACE ${jpeg_library})
endif()

# A standalone project that compiles every header and runs the kernel tests with another toolchain or another Eigen.
# The stages eigen5, libcxx and aarch64 of .ci/run use it.
cmake_minimum_required(VERSION 3.25)
project(drrec_portability LANGUAGES CXX)
enable_testing()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

# Only headers are needed, so a cross-compiler can use the host's copies. That rules out Catch2 3, which is a library.
find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
find_package(Threads REQUIRED)
include_directories(${root}/include ${root}/tests)
include_directories(SYSTEM ${EIGEN_INCLUDE_DIR})
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)

# This file is compiled but not linked, so the target needs no zlib.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${root}/include ${root}/include/*.hpp)
list(FILTER headers EXCLUDE REGEX "/cuda/|/(cluster|mpi)\\.hpp$")  # These need CUDA or MPI.
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT every_header.hpp CONTENT "${includes}")
add_library(every_header OBJECT every_header.cpp)
target_compile_options(every_header PRIVATE -include ${PROJECT_BINARY_DIR}/every_header.hpp)

# Parsing numbers is tested too, because it depends on the C library.
file(GLOB sources CONFIGURE_DEPENDS ${root}/tests/backend/*.cpp ${root}/tests/components/*.cpp)
add_library(test_main OBJECT ${root}/tests/main.cpp)
add_executable(kernel_tests ${sources} ${root}/tests/host/numbers.cpp)
target_link_libraries(kernel_tests PRIVATE test_main Threads::Threads)
target_compile_options(kernel_tests PRIVATE -O1)
set_target_properties(kernel_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 14)
add_test(NAME kernel_tests COMMAND kernel_tests)

# The portable tests, on the CUDA back end's real source under the emulator.

find_package(Boost REQUIRED COMPONENTS context)

add_library(drrec_emulator OBJECT scheduler.cpp memory.cpp ../cuda/main.cpp)
drrec_own_target(drrec_emulator)
target_include_directories(drrec_emulator BEFORE PUBLIC include)
target_compile_definitions(drrec_emulator PUBLIC DRREC_TEST_CUDA)
target_link_libraries(drrec_emulator PUBLIC drrec_test_support Boost::context)
set_source_files_properties(../cuda/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

function(drrec_emulated_program target optimisation)
  drrec_program(${target} ../cuda/session.cpp ${ARGN})
  target_link_libraries(${target} PRIVATE drrec_emulator)
  target_compile_options(${target} PRIVATE ${optimisation})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

drrec_emulated_program(drrec_emulated_tests -O1 ${DRREC_PORTABLE_TESTS} cusparse.cpp runtime.cpp
  ../cuda/against_cpu.cpp ../cuda/device.cpp ../cuda/repeatable.cpp ../cuda/replay.cpp)
add_test(NAME emulated_cusparse_rising COMMAND drrec_emulated_tests)
add_test(NAME emulated_own_spmm_falling COMMAND drrec_emulated_tests --own-spmm --falling)
# The other two pairings add nothing above the primitives.
add_test(NAME emulated_cusparse_falling COMMAND drrec_emulated_tests --falling [backend])
add_test(NAME emulated_own_spmm_rising COMMAND drrec_emulated_tests --own-spmm [backend])

drrec_emulated_program(drrec_emulated_baselines -O1 ${DRREC_BASELINE_TESTS})
add_test(NAME emulated_baselines_cusparse COMMAND drrec_emulated_baselines [baselines])
add_test(NAME emulated_baselines_own_spmm COMMAND drrec_emulated_baselines --own-spmm --falling [baselines])

# These are built by nvcc or by projects of their own. They are listed here so that the linter sees them.
add_library(linted_only OBJECT EXCLUDE_FROM_ALL ../../src/cuda.cpp ../../examples/embed/main.cpp ../packaging/serve.cpp
  ../packaging/own_model.cpp ../packaging/workflow.cpp ../portability/every_header.cpp)
drrec_own_target(linted_only)
target_include_directories(linted_only PRIVATE include)
set_target_properties(linted_only PROPERTIES UNITY_BUILD OFF)

include(planted_faults.cmake)
get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES LABELS emulator)

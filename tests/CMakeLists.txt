option(DRREC_BUILD_EMULATOR "Also run the CUDA back end's source under the emulator" OFF)
option(DRREC_BUILD_FUZZER "Build the libFuzzer targets of the file readers; needs clang" OFF)
option(DRREC_BUILD_THREAD_CHECK "Also run concurrent queries under ThreadSanitizer" OFF)
option(DRREC_SHORT_PROGRAM_TESTS "Leave out the long trainings, which take minutes under the sanitizers" OFF)

drrec_need(Catch2)
add_library(drrec_test_support INTERFACE)
target_include_directories(drrec_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(drrec_test_support INTERFACE Catch2::Catch2)
target_compile_definitions(drrec_test_support INTERFACE CATCH_CONFIG_FAST_COMPILE)

add_library(drrec_test_main OBJECT main.cpp)
drrec_own_target(drrec_test_main)
target_link_libraries(drrec_test_main PUBLIC drrec_test_support)
target_compile_options(drrec_test_main PRIVATE -O0 -fno-sanitize=all)  # It is Catch2's code alone.

# These are written once, for any back end.
file(GLOB DRREC_PORTABLE_TESTS CONFIGURE_DEPENDS backend/*.cpp components/*.cpp models/*.cpp)
file(GLOB host_tests CONFIGURE_DEPENDS host/*.cpp docs/*.cpp)

# Most of a test file's compile time goes to the same templates, so files are compiled in two groups.
drrec_program(drrec_tests ${DRREC_PORTABLE_TESTS} ${host_tests})
target_link_libraries(drrec_tests PRIVATE drrec_test_main drrec_compiled)
target_compile_definitions(drrec_tests PRIVATE DRREC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(drrec_tests PRIVATE $<$<CONFIG:Release>:-Og>)
set_target_properties(drrec_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
file(GLOB component_tests CONFIGURE_DEPENDS backend/*.cpp components/*.cpp)
set_source_files_properties(${DRREC_PORTABLE_TESTS} ${host_tests} PROPERTIES UNITY_GROUP models)
set_source_files_properties(${component_tests} PROPERTIES UNITY_GROUP components)
# A consumer may compile with OpenMP, which then sets the default thread count. The stage threads tests the other case.
find_package(OpenMP COMPONENTS CXX)
target_link_libraries(drrec_tests PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
add_test(NAME unit COMMAND drrec_tests)
add_test(NAME unit_real_data COMMAND drrec_tests "[real_data]")
set_tests_properties(unit_real_data PROPERTIES SKIP_REGULAR_EXPRESSION "DRREC_DATA is not set")

# The baselines, which are outside the default build. These tests are written for any back end too.
file(GLOB DRREC_BASELINE_TESTS CONFIGURE_DEPENDS baselines/*.cpp)
if(DRREC_BASELINES)
  drrec_program(drrec_baseline_tests ${DRREC_BASELINE_TESTS})
  target_link_libraries(drrec_baseline_tests PRIVATE drrec_test_main drrec_compiled)
  target_compile_options(drrec_baseline_tests PRIVATE $<$<CONFIG:Release>:-O1>)
  set_target_properties(drrec_baseline_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_test(NAME baselines COMMAND drrec_baseline_tests)
endif()

add_subdirectory(headers)
add_subdirectory(programs)

if(DRREC_BUILD_EMULATOR)
  add_subdirectory(emulator)
endif()
if(DRREC_BUILD_FUZZER)
  add_subdirectory(fuzz)
  # What the preset `sanitize` builds. It is one target, because make would build several one after another.
  add_custom_target(sanitized_tests)
  add_dependencies(sanitized_tests drrec_tests program_tests umbrellas fuzzers)
endif()
if(DRREC_BUILD_THREAD_CHECK)
  add_subdirectory(threads)
endif()
if(DRREC_MPI)
  add_subdirectory(cluster)
endif()
if(DRREC_CUDA)
  add_subdirectory(cuda)
endif()

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "DRREC_BUILD_FUZZER needs clang; use the sanitize preset")
endif()

add_custom_target(fuzzers)
function(drrec_fuzzer name)
  drrec_program(fuzz_${name} ${name}.cpp)
  add_dependencies(fuzzers fuzz_${name})
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

drrec_fuzzer(read_log)
add_test(NAME fuzz_read_log COMMAND fuzz_read_log -runs=2000 -seed=1 -dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict)

# libFuzzer adds to the first folder that it is given, and only reads the others.
drrec_fuzzer(load_model)
target_compile_definitions(fuzz_load_model PRIVATE DRREC_STORED="${PROJECT_SOURCE_DIR}/tests/stored")
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/models)
add_test(NAME fuzz_load_model
  COMMAND fuzz_load_model -runs=2000 -seed=1 models ${PROJECT_SOURCE_DIR}/tests/stored/format1
    ${PROJECT_SOURCE_DIR}/tests/stored/format2 ${PROJECT_SOURCE_DIR}/tests/stored/format3)

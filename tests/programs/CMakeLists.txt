# The built programs, run as a user runs them.
if(NOT TARGET drrec_cli)
  return()
endif()

add_library(file_faults MODULE faults.cpp)
target_link_libraries(file_faults PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(file_faults PRIVATE -fno-sanitize=all)

drrec_program(program_tests auto.cpp backtest.cpp cases.cpp cli.cpp defaults.cpp examples.cpp items.cpp logs.cpp outputs.cpp production.cpp ranker.cpp
  real_data.cpp resume.cpp serving.cpp stored.cpp tuning.cpp update_series.cpp)
target_link_libraries(program_tests PRIVATE drrec_test_main)
target_compile_definitions(program_tests PRIVATE DRREC_BIN="${PROJECT_BINARY_DIR}/bin"
  DRREC_STORED="${PROJECT_SOURCE_DIR}/tests/stored" DRREC_CASES="${PROJECT_SOURCE_DIR}/tests/cases"
  DRREC_DOCS="${PROJECT_SOURCE_DIR}/docs" DRREC_FAULTS="$<TARGET_FILE:file_faults>")
target_compile_options(program_tests PRIVATE -O0)
set_target_properties(program_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(program_tests drrec_cli file_faults)

find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME server COMMAND Python3::Interpreter -B -m unittest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/server)
  set_tests_properties(server PROPERTIES ENVIRONMENT DRREC_BUILD=${PROJECT_BINARY_DIR})
endif()

if(DRREC_SHORT_PROGRAM_TESTS)
  add_test(NAME programs_on_files COMMAND program_tests --filenames-as-tags "[#cases],[#defaults],[#items]~[examples]~auto searches*,[#logs],[#outputs],[#stored]")
  add_test(NAME programs_on_models COMMAND program_tests --filenames-as-tags "[#serving],[#production],auto says when*,[#backtest]~*seldom*,a resumed run chooses*")
  return()
endif()

if(Python3_FOUND)
  add_test(NAME commands COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/commands.py $<TARGET_FILE:drrec_cli>)
endif()

add_dependencies(program_tests train_drgnn train_desmil hsic new_items)
add_test(NAME programs COMMAND program_tests "~[data]~[long]~[examples]~[devices]")
add_test(NAME programs_on_each_device COMMAND program_tests "[devices]")
set_tests_properties(programs programs_on_each_device PROPERTIES COST 100)  # They are the longest, so they start first.
if(DRREC_CUDA)
  # The training examples then run on the GPU, and do not round as the CPU does.
  add_test(NAME gpu_examples COMMAND program_tests "[any_device]")
  set_tests_properties(gpu_examples PROPERTIES SKIP_REGULAR_EXPRESSION "run on the CPU with" LABELS gpu)
else()
  add_test(NAME examples COMMAND program_tests "[examples]")
endif()
add_test(NAME real_data COMMAND program_tests "[data]")
set_tests_properties(real_data PROPERTIES SKIP_REGULAR_EXPRESSION "DRREC_DATA is not set")

# Training on several ranks. Each test starts more ranks than a small machine has cores.

function(drrec_test_on_ranks name)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mpirun.sh ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS cluster RUN_SERIAL ON TIMEOUT 900)
endfunction()

set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
function(drrec_cluster_program target)
  drrec_program(${target} main.cpp models.cpp ${ARGN})
  target_link_libraries(${target} PRIVATE drrec_test_support drrec::cluster)
  target_compile_options(${target} PRIVATE -O1)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

drrec_cluster_program(drrec_cluster_tests exchanges.cpp reading.cpp training.cpp)
target_link_libraries(drrec_cluster_tests PRIVATE drrec_compiled)
drrec_test_on_ranks(cluster_shared_memory -n 5 $<TARGET_FILE:drrec_cluster_tests>)
drrec_test_on_ranks(cluster_tcp -n 5 --mca btl self,tcp $<TARGET_FILE:drrec_cluster_tests>)

if(TARGET drrec_cli)
  add_test(NAME cluster_program COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/program.py $<TARGET_FILE:drrec_cli>)
  set_tests_properties(cluster_program PROPERTIES LABELS cluster RUN_SERIAL ON TIMEOUT 900)
  add_custom_target(cluster_tests)
  add_dependencies(cluster_tests drrec_cli drrec_cluster_tests)
endif()

# The NCCL form, through the stand-in. The stage cuda compiles it against the real library.
if(DRREC_BUILD_EMULATOR)
  find_package(Boost REQUIRED COMPONENTS context)
  set(emulator ../emulator/memory.cpp ../emulator/scheduler.cpp)
  set_source_files_properties(${emulator} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  drrec_cluster_program(drrec_emulated_nccl ../cuda/session.cpp ${emulator})
  target_include_directories(drrec_emulated_nccl BEFORE PRIVATE ../emulator/include)
  target_compile_definitions(drrec_emulated_nccl PRIVATE DRREC_TEST_CUDA)
  target_link_libraries(drrec_emulated_nccl PRIVATE Boost::context)
  drrec_test_on_ranks(cluster_emulated_nccl -n 5 $<TARGET_FILE:drrec_emulated_nccl>)
endif()

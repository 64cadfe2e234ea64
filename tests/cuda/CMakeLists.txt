# The portable tests, on a real GPU. With none, each run reports itself as skipped.

drrec_program(drrec_cuda_tests main.cpp)
drrec_cuda_sources(drrec_cuda_tests ${DRREC_PORTABLE_TESTS} session.cpp against_cpu.cpp device.cpp repeatable.cpp
  replay.cpp)
target_link_libraries(drrec_cuda_tests PRIVATE drrec_test_support)
target_compile_definitions(drrec_cuda_tests PRIVATE DRREC_TEST_CUDA)
# The host half is test code, which costs more to optimise than to run. Device code is optimised regardless.
target_compile_options(drrec_cuda_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O1> $<$<COMPILE_LANGUAGE:CXX>:-O0>)

# The same tests on the CPU, with which bench/check_gpu.sh is rehearsed.
drrec_program(drrec_cpu_tests EXCLUDE_FROM_ALL ${DRREC_PORTABLE_TESTS})
target_link_libraries(drrec_cpu_tests PRIVATE drrec_test_main drrec_compiled)
target_compile_options(drrec_cpu_tests PRIVATE -O1)
set_target_properties(drrec_cpu_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_test(NAME gpu_cusparse COMMAND drrec_cuda_tests)
add_test(NAME gpu_own_spmm COMMAND drrec_cuda_tests --own-spmm)
set_tests_properties(gpu_cusparse gpu_own_spmm PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)

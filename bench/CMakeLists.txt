drrec_need(benchmark)

# The baselines on Eigen get their threads from OpenMP.
find_package(OpenMP COMPONENTS CXX)
link_libraries($<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

foreach(name dro hsic kernels limits serve)
  drrec_program(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE benchmark::benchmark drrec_compiled)
  if(DRREC_BUILD_TESTS)
    # Besides running, this checks that the library and the baselines agree.
    add_test(NAME bench_${name} COMMAND bench_${name} --quick --threads 2)
  endif()
  if(DRREC_CUDA AND name MATCHES "dro|hsic|kernels")
    drrec_cuda_program(bench_${name}_cuda ${name}.cpp)
    target_link_libraries(bench_${name}_cuda PRIVATE benchmark::benchmark drrec_compiled)
  endif()
endforeach()
drrec_program(bench_one_query EXCLUDE_FROM_ALL one_query.cpp)

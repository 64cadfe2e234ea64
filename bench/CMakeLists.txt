drrec_need(benchmark)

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

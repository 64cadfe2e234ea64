drrec_need(benchmark)

# The baselines on Eigen get their threads from OpenMP.
find_package(OpenMP COMPONENTS CXX)
link_libraries($<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

# The programs time many of the same kernels, so their sources are compiled as one file.
add_library(bench_objects STATIC dro.cpp features.cpp hsic.cpp kernels.cpp limits.cpp serve.cpp)
drrec_own_target(bench_objects)
target_link_libraries(bench_objects PRIVATE benchmark::benchmark drrec::train)
set_target_properties(bench_objects PROPERTIES UNITY_BUILD ON)

foreach(name dro features hsic kernels limits serve)
  drrec_program(bench_${name} main.cpp)
  target_compile_definitions(bench_${name} PRIVATE DRREC_BENCH=of_${name})
  target_link_libraries(bench_${name} PRIVATE bench_objects)
  if(DRREC_BUILD_TESTS)
    # Besides running, this checks that the library and the baselines agree.
    add_test(NAME bench_${name} COMMAND bench_${name} --quick --threads 2)
  endif()
  if(DRREC_CUDA AND name MATCHES "dro|hsic|kernels")
    drrec_cuda_program(bench_${name}_cuda ${name}.cpp)
    target_sources(bench_${name}_cuda PRIVATE main.cpp)
    target_compile_definitions(bench_${name}_cuda PRIVATE DRREC_BENCH=of_${name})
    target_link_libraries(bench_${name}_cuda PRIVATE benchmark::benchmark drrec::train)
  endif()
endforeach()
drrec_program(bench_one_query EXCLUDE_FROM_ALL one_query.cpp)
drrec_program(bench_parts_query EXCLUDE_FROM_ALL parts_query.cpp)
target_link_libraries(bench_parts_query PRIVATE drrec::io)

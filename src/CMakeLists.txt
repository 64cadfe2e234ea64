# The models and the reader of logs, each compiled once, for this project's own programs, tests and
# Python package.

# cpu_build.cpp declares what the others define, so it is first where they are compiled as one file.
set(cpu_sources cpu_build.cpp desmil.cpp dr_gnn.cpp item_to_item.cpp)
if(DRREC_BASELINES)
  list(APPEND cpu_sources graph_baselines.cpp sequence_baselines.cpp)
  add_compile_definitions(DRREC_BASELINES)
endif()
add_library(drrec_compiled STATIC ${cpu_sources} choose_build.cpp memory.cpp read_log.cpp)
drrec_own_target(drrec_compiled)
target_include_directories(drrec_compiled PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
if(DRREC_CUDA)
  drrec_cuda_sources(drrec_compiled cuda.cpp)
endif()
if(TARGET drrec::nccl)
  target_link_libraries(drrec_compiled PRIVATE drrec::nccl)
  target_compile_definitions(drrec_compiled PRIVATE DRREC_WITH_NCCL)
endif()

# How the program joins a job. It is apart from the rest, so that turning MPI on compiles one file.
if(DRREC_MPI)
  add_library(drrec_job STATIC mpi_job.cpp)
  target_link_libraries(drrec_job PRIVATE drrec::cluster)
else()
  add_library(drrec_job STATIC lone_job.cpp)
endif()
drrec_own_target(drrec_job)
target_link_libraries(drrec_job PUBLIC drrec_compiled)

drrec_add_cpu_builds(drrec_compiled drrec_@_build ${cpu_sources})

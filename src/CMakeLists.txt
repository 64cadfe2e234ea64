# The models and the commands, each compiled once, for this project's own programs, tests and
# Python package.

# cpu_build.cpp declares what the others define, so it is first where they are compiled as one file.
set(cpu_sources cpu_build.cpp desmil.cpp dr_gnn.cpp item_to_item.cpp)
if(DRREC_BASELINES)
  list(APPEND cpu_sources graph_baselines.cpp sequence_baselines.cpp)
  # Most users of the Python package have not asked for them, so there they must not take the search's time.
  add_compile_definitions(DRREC_BASELINES $<$<BOOL:${DRREC_PYTHON}>:DRREC_BASELINES_BY_NAME>)
endif()
add_library(drrec_compiled STATIC commands.cpp ${cpu_sources} choose_build.cpp)
drrec_own_target(drrec_compiled)
set_target_properties(drrec_compiled PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(commands.cpp choose_build.cpp PROPERTIES UNITY_GROUP commands)
set_source_files_properties(cpu_build.cpp desmil.cpp dr_gnn.cpp item_to_item.cpp PROPERTIES UNITY_GROUP models)
drrec_own_target(drrec_train)
target_link_libraries(drrec_compiled PUBLIC drrec::train drrec::text)
target_include_directories(drrec_compiled PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
if(DRREC_CUDA)
  drrec_cuda_sources(drrec_compiled cuda.cpp)
endif()
if(TARGET drrec::nccl)
  target_link_libraries(drrec_compiled PRIVATE drrec::nccl)
  target_compile_definitions(drrec_compiled PRIVATE DRREC_WITH_NCCL)
endif()

# How the program joins a job. It is apart from the rest, so that turning MPI on compiles one file.
function(drrec_job_library kind)
  add_library(drrec_${kind}_job STATIC EXCLUDE_FROM_ALL ${kind}_job.cpp)
  drrec_own_target(drrec_${kind}_job)
  target_include_directories(drrec_${kind}_job PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(drrec_${kind}_job INTERFACE drrec_compiled PRIVATE ${ARGN})
endfunction()
drrec_job_library(lone)
if(DRREC_MPI)
  drrec_job_library(mpi drrec::cluster)
endif()

drrec_add_cpu_builds(drrec_compiled drrec_@_build ${cpu_sources})

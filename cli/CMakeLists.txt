drrec_need(CLI11)

# The program's files share heavy headers, so they are compiled in groups. The linker keeps the first copy
# of an inline function that it meets, so the best optimised group comes first.
function(drrec_cli_group name optimisation)
  list(TRANSFORM ARGN REPLACE ".+" "\\0.cpp" OUTPUT_VARIABLE sources)
  add_library(${name} OBJECT ${sources})
  drrec_own_target(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:${optimisation}>)
endfunction()
drrec_cli_group(drrec_cli_commands -O1
  auto auto_files demo evaluate fitting inspect interrupt memory recommend report saved_model settings similar train)
drrec_cli_group(drrec_cli_flags -O0 main)
target_link_libraries(drrec_cli_flags PRIVATE CLI11::CLI11)
target_compile_definitions(drrec_cli_flags PRIVATE DRREC_VERSION="${PROJECT_VERSION}")

drrec_program(drrec_cli on_cpu.cpp export.cpp reading.cpp split.cpp)
set_target_properties(drrec_cli PROPERTIES OUTPUT_NAME drrec UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 2)
target_link_libraries(drrec_cli PRIVATE drrec_cli_commands drrec_cli_flags)

if(DRREC_CUDA)
  drrec_cuda_sources(drrec_cli on_cuda.cpp)
else()
  target_sources(drrec_cli PRIVATE on_cuda.cpp)
endif()

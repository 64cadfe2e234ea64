drrec_need(CLI11)

# The demo is also a small program of its own, which builds in a fraction of the time. These are object libraries so
# that they compile while the models do.
function(drrec_cli_objects name)
  add_library(${name} OBJECT ${ARGN})
  drrec_own_target(${name})
  target_include_directories(${name} PRIVATE ../src)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
drrec_cli_objects(drrec_cli_demo console.cpp demo.cpp metrics_table.cpp)
drrec_cli_objects(drrec_cli_commands auto.cpp auto_files.cpp evaluate.cpp export.cpp inspect.cpp interrupt.cpp memory.cpp
  models.cpp reading.cpp recommend.cpp saved_model.cpp similar.cpp split.cpp train.cpp)
drrec_cli_objects(drrec_cli_flags main.cpp)
target_link_libraries(drrec_cli_flags PRIVATE CLI11::CLI11)
target_compile_definitions(drrec_cli_flags PRIVATE DRREC_VERSION="${PROJECT_VERSION}")

drrec_program(drrec_cli)
target_link_libraries(drrec_cli PRIVATE drrec_cli_flags drrec_cli_commands drrec_cli_demo drrec_compiled)
set_target_properties(drrec_cli PROPERTIES OUTPUT_NAME drrec)

drrec_program(drrec_demo demo_main.cpp)
target_link_libraries(drrec_demo PRIVATE drrec_cli_demo drrec_compiled)

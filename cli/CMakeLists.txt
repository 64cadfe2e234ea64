drrec_need(CLI11)

# The commands share heavy headers, so they are compiled as one file. CLI11 is in main.cpp alone. These are object
# libraries so that they compile while the models do.
function(drrec_cli_objects name)
  add_library(${name} OBJECT ${ARGN})
  drrec_own_target(${name})
  target_include_directories(${name} PRIVATE ../src)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
drrec_cli_objects(drrec_cli_commands auto.cpp auto_files.cpp console.cpp demo.cpp drift.cpp evaluate.cpp explain.cpp
  export.cpp inspect.cpp inspect_model.cpp interrupt.cpp labels.cpp metrics_table.cpp models.cpp outputs.cpp
  reading.cpp recommend.cpp saved_model.cpp similar.cpp split.cpp train.cpp update.cpp)
drrec_cli_objects(drrec_cli_flags main.cpp)
target_link_libraries(drrec_cli_flags PRIVATE CLI11::CLI11)
target_compile_definitions(drrec_cli_flags PRIVATE DRREC_VERSION="${PROJECT_VERSION}")

drrec_program(drrec_cli)
target_link_libraries(drrec_cli PRIVATE drrec_cli_commands drrec_cli_flags drrec_$<IF:$<BOOL:${DRREC_MPI}>,mpi,lone>_job)
set_target_properties(drrec_cli PROPERTIES OUTPUT_NAME drrec)

# For a first run, the demo is also a program of its own. It has no flags and reads no files, and its sources are
# compiled as two files, so that it builds in a fraction of the time.
set(demo_models ../src/desmil.cpp ../src/dr_gnn.cpp ../src/item_to_item.cpp)
set(demo_rest ../src/choose_build.cpp ../src/cpu_build.cpp console.cpp demo.cpp demo_main.cpp metrics_table.cpp)
drrec_program(drrec_demo EXCLUDE_FROM_ALL ${demo_models} ${demo_rest})
target_include_directories(drrec_demo PRIVATE ../src)
set_target_properties(drrec_demo PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${demo_models} PROPERTIES UNITY_GROUP models)
set_source_files_properties(${demo_rest} PROPERTIES UNITY_GROUP rest)

drrec_need(CLI11)

# This is an object library so that it compiles while the models do.
add_library(drrec_cli_objects OBJECT program.cpp demo.cpp interrupt.cpp)
drrec_own_target(drrec_cli_objects)
target_include_directories(drrec_cli_objects PRIVATE ../src ../server)
target_link_libraries(drrec_cli_objects PRIVATE CLI11::CLI11)
target_compile_definitions(drrec_cli_objects PRIVATE $<TARGET_PROPERTY:drrec_train,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_definitions(drrec_cli_objects PRIVATE DRREC_VERSION="${PROJECT_VERSION}")
target_compile_options(drrec_cli_objects PRIVATE $<$<CONFIG:Release>:-O1>)  # It only parses flags and prints.
set_target_properties(drrec_cli_objects PROPERTIES UNITY_BUILD ON)

drrec_program(drrec_cli main.cpp)
target_link_libraries(drrec_cli PRIVATE drrec_cli_objects drrec_server drrec_$<IF:$<BOOL:${DRREC_MPI}>,mpi,lone>_job)
set_target_properties(drrec_cli PROPERTIES OUTPUT_NAME drrec)

# For a first run, the demo is also a program of its own. It has no flags and reads no files, and its sources are
# compiled as two files, so that it builds in a fraction of the time.
set(demo_models ../src/desmil.cpp ../src/dr_gnn.cpp ../src/item_to_item.cpp)
set(demo_rest ../src/choose_build.cpp ../src/cpu_build.cpp demo.cpp demo_main.cpp)
drrec_program(drrec_demo EXCLUDE_FROM_ALL ${demo_models} ${demo_rest})
target_include_directories(drrec_demo PRIVATE ../src)
set_target_properties(drrec_demo PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${demo_models} PROPERTIES UNITY_GROUP models)
set_source_files_properties(${demo_rest} PROPERTIES UNITY_GROUP rest)

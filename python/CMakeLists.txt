# The Python package's compiled module. pip builds it, as pyproject.toml says.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

add_library(drrec_operators STATIC src/operators.cpp src/choose_operators.cpp)
drrec_own_target(drrec_operators)
target_link_libraries(drrec_operators PUBLIC drrec_compiled)
drrec_add_cpu_builds(drrec_operators drrec_@_operators src/operators.cpp)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS src/module.cpp src/bind_commands.cpp src/bind_model.cpp
  src/bind_operators.cpp)
drrec_own_target(_core)
target_link_libraries(_core PRIVATE drrec_operators)
target_compile_definitions(_core PRIVATE DRREC_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION drrec)
  install(TARGETS drrec_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()

# The Python package's compiled module, which also holds the program. pip builds it, as pyproject.toml says.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

add_library(drrec_operators STATIC src/operators.cpp src/choose_operators.cpp)
drrec_own_target(drrec_operators)
target_link_libraries(drrec_operators PUBLIC drrec_compiled)
drrec_add_cpu_builds(drrec_operators drrec_@_operators src/operators.cpp)

# Before Python 3.12, only nanobind's split mode keeps to the stable ABI. Its other half is the package nanobind-backend.
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS BACKEND_MODULE nanobind_backend
  src/module.cpp src/bind_commands.cpp src/bind_model.cpp src/bind_operators.cpp src/bind_program.cpp)
drrec_own_target(_core)
target_include_directories(_core PRIVATE ../cli)
target_link_libraries(_core PRIVATE drrec_operators drrec_cli_objects drrec_server drrec_lone_job)
target_compile_definitions(_core PRIVATE DRREC_VERSION="${PROJECT_VERSION}")
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(LINUX)
  # A wheel for other machines has its own C++ library, which must not meet that of the process.
  target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
endif()

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION drrec)
endif()

# The checks of tests/released. That folder is frozen, so how it is built stands here.

set(released ${CMAKE_CURRENT_SOURCE_DIR}/released)

find_package(Python3 COMPONENTS Interpreter)
if(TARGET drrec_cli AND Python3_FOUND)
  add_test(NAME released_commands COMMAND Python3::Interpreter ${released}/commands.py $<TARGET_FILE:drrec_cli>)
endif()

# Not built by default: cmake --build build --target released_examples, which also runs them.
add_custom_target(released_examples)
foreach(source hsic.cpp train_drgnn.cpp train_desmil.cpp embed/main.cpp)
  string(MAKE_C_IDENTIFIER released_${source} name)
  drrec_program(${name} EXCLUDE_FROM_ALL ${released}/${source})
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_custom_target(run_${name} COMMAND ${name})
  add_dependencies(released_examples run_${name})
endforeach()

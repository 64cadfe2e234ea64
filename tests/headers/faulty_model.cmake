# Compiles faulty_model.cpp, whose errors must be exactly these.
set(expected "a constructor from" "static Description describe" "Form freeze" "Index steps_per_epoch"
  "StepResult<B> step" "void visit_parameters" "void visit_state" "void start_from")

execute_process(COMMAND ${CMAKE_COMMAND} --build ${BUILD} --target faulty_model OUTPUT_VARIABLE said ERROR_VARIABLE said)
string(REPLACE ";" "," said "${said}")
string(REGEX MATCHALL "error: [^\n]*" errors "${said}")
list(LENGTH errors count)
foreach(member IN LISTS expected)  # Compilers report them in different orders.
  if(NOT count EQUAL 8 OR NOT errors MATCHES "${member}")
    message(FATAL_ERROR "expected 8 errors, with one about '${member}', in:\n${said}")
  endif()
endforeach()

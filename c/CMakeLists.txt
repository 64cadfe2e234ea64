# The C interface: drrec.h and libdrrec.so.

add_library(drrec_c SHARED drrec.cpp)
add_library(drrec::c ALIAS drrec_c)
drrec_own_target(drrec_c)
target_include_directories(drrec_c PUBLIC .)
target_link_options(drrec_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(drrec_c PRIVATE -fno-semantic-interposition $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
set_target_properties(drrec_c PROPERTIES OUTPUT_NAME drrec SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(DRREC_BUILD_EXAMPLES)
  enable_language(C)
  add_executable(c_recommend examples/recommend.c)
  target_link_libraries(c_recommend PRIVATE drrec::c)
  target_compile_options(c_recommend PRIVATE -Wall -Wextra -Wpedantic)
  set_target_properties(c_recommend PROPERTIES C_STANDARD 99 COMPILE_WARNING_AS_ERROR ${DRREC_WERROR}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

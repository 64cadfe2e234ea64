# Any number of translation units may include the headers, so these must define no strong symbol.
add_library(umbrellas OBJECT umbrellas.cpp)
drrec_own_target(umbrellas)
target_compile_options(umbrellas PRIVATE -O0 -fno-sanitize=all)
add_test(NAME headers_are_inline COMMAND ${CMAKE_NM} --extern-only --demangle $<TARGET_OBJECTS:umbrellas>)
set_tests_properties(headers_are_inline PROPERTIES FAIL_REGULAR_EXPRESSION "[0-9a-f] [BDRT] ")

# Each header must compile alone. Not built by default: cmake --build build --target each_header_alone
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
list(FILTER headers EXCLUDE REGEX "/cuda/")
if(NOT DRREC_MPI)
  list(FILTER headers EXCLUDE REGEX "/(cluster|mpi)\\.hpp$")
endif()
foreach(header IN LISTS headers)
  string(MAKE_C_IDENTIFIER ${header} name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include \"${header}\"\n")
  list(APPEND units ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
add_library(each_header_alone OBJECT EXCLUDE_FROM_ALL ${units})
drrec_own_target(each_header_alone)
target_link_libraries(each_header_alone PRIVATE $<TARGET_NAME_IF_EXISTS:drrec::cluster>)
target_compile_options(each_header_alone PRIVATE -O0)
set_target_properties(each_header_alone PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# A column-major Eigen argument must be a compile error that names the fix.
foreach(kind DENSE SPARSE)
  string(TOLOWER column_major_${kind} name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL column_major.cpp)
  target_link_libraries(${name} PRIVATE drrec::drrec)
  target_compile_definitions(${name} PRIVATE ${kind}_ORDER=Eigen::ColMajor)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target ${name})
  set_tests_properties(${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "column-major\\. Declare it as Eigen::" RESOURCE_LOCK build_tree)
endforeach()
add_library(row_major OBJECT column_major.cpp)
drrec_own_target(row_major)
target_compile_options(row_major PRIVATE -O0)

# A model with a missing or a wrong member must give one error, which names it.
add_library(faulty_model OBJECT EXCLUDE_FROM_ALL faulty_model.cpp)
target_link_libraries(faulty_model PRIVATE drrec::drrec)
set_target_properties(faulty_model PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME faulty_model
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/faulty_model.cmake)
set_tests_properties(faulty_model PROPERTIES RESOURCE_LOCK build_tree)

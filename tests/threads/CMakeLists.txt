# These take the headers alone, since all of a program must be compiled for ThreadSanitizer.
function(drrec_thread_check target)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${DRREC_WERROR})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -O1 -Wall -Wextra -fsanitize=thread)
  target_link_options(${target} PRIVATE -fsanitize=thread)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen Threads::Threads nlohmann_json::nlohmann_json ZLIB::ZLIB)
endfunction()

drrec_thread_check(concurrent_queries queries.cpp)
drrec_thread_check(concurrent_helpers ../host/threads.cpp)
target_link_libraries(concurrent_helpers PRIVATE drrec_test_main)
drrec_thread_check(concurrent_server server.cpp ../../server/http.cpp ../../server/serve.cpp)
target_include_directories(concurrent_server PRIVATE ../../server ${PROJECT_BINARY_DIR}/server)
target_compile_options(concurrent_server PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)  # Asio has fences.
set_target_properties(concurrent_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Older ThreadSanitizers fail under the wide address randomisation of newer kernels, and none lets a forked child
# start threads.
file(GLOB models ../stored/format1/*.safetensors ../stored/format2/blend.safetensors)
add_test(NAME concurrent_queries COMMAND setarch --addr-no-randomize $<TARGET_FILE:concurrent_queries> ${models})
add_test(NAME concurrent_helpers COMMAND setarch --addr-no-randomize $<TARGET_FILE:concurrent_helpers> ~[fork])

# A consumer of the optional targets. check.sh builds it against the unpacked package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX CUDA)

find_package(drrec 0.1 REQUIRED COMPONENTS io serve train cuda)
add_executable(serve serve.cpp)
target_link_libraries(serve PRIVATE drrec::io)
add_executable(serve_compiled serve.cpp)
target_link_libraries(serve_compiled PRIVATE drrec::serve)
add_executable(own_model pasted.cpp)
target_link_libraries(own_model PRIVATE drrec::train)
add_executable(on_gpu on_gpu.cu)
target_link_libraries(on_gpu PRIVATE drrec::cuda)

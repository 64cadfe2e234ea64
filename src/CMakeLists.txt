# The models and the reader of logs, each compiled once, for this project's own programs and tests.

add_library(drrec_compiled STATIC desmil.cpp cpu.cpp dr_gnn.cpp item_to_item.cpp read_log.cpp)
drrec_own_target(drrec_compiled)
target_include_directories(drrec_compiled PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
if(DRREC_CUDA)
  drrec_cuda_sources(drrec_compiled cuda.cpp)
endif()

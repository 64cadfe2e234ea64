# A consumer of drrec::cluster and drrec::nccl: from an installation, or from the sources in DRREC_SOURCE.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX CUDA)

if(DRREC_SOURCE)
  set(DRREC_MPI ON)
  set(DRREC_CUDA ON)
  add_subdirectory(${DRREC_SOURCE} drrec)
else()
  find_package(drrec REQUIRED COMPONENTS cluster nccl)
endif()
add_executable(on_gpus on_gpus.cu)
target_link_libraries(on_gpus PRIVATE drrec::cluster drrec::nccl)

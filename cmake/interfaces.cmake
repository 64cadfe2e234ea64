# What a consumer of each target gets. The source tree and the installed package both read this file, so that
# MPI and CUDA are looked for on the consumer's machine, with the consumer's compiler.

function(drrec_core_interface target include_folder)
  target_include_directories(${target} INTERFACE ${include_folder})
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_link_libraries(${target} INTERFACE Eigen3::Eigen Threads::Threads)
  if(NOT DRREC_OPENMP)
    target_compile_definitions(${target} INTERFACE DRREC_ONE_THREAD)
  endif()
endfunction()

function(drrec_io_interface target)
  target_link_libraries(${target} INTERFACE drrec::drrec nlohmann_json::nlohmann_json ZLIB::ZLIB)
endfunction()

# It is built only if something links it.
function(drrec_add_serve_library source)
  add_library(drrec_serve STATIC EXCLUDE_FROM_ALL "${source}")
  add_library(drrec::serve ALIAS drrec_serve)
  set_target_properties(drrec_serve PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(drrec_serve PUBLIC drrec::io)
  target_compile_definitions(drrec_serve PUBLIC DRREC_COMPILED_SERVING)
endfunction()

function(drrec_cuda_interface target)
  target_link_libraries(${target} INTERFACE drrec::drrec CUDA::cudart_static CUDA::cublas CUDA::cusparse)
  # Without it, Eigen turns its SIMD off under nvcc, and the CPU back end would differ between source files.
  target_compile_definitions(${target} INTERFACE EIGEN_NO_CUDA)
  if("cuda_std_20" IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    target_compile_features(${target} INTERFACE cuda_std_20)
  else()
    # CMake 3.25.1 does not know that nvcc has C++20.
    target_compile_options(${target} INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  endif()
endfunction()

# drrec::cluster, and drrec::nccl if there are drrec::cuda and NCCL. The argument is REQUIRED or QUIET, for MPI.
function(drrec_add_cluster_targets need)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI ${need} COMPONENTS CXX)
  if(NOT TARGET MPI::MPI_CXX OR NOT TARGET drrec::io)
    return()
  endif()
  add_library(drrec::cluster INTERFACE IMPORTED GLOBAL)
  target_link_libraries(drrec::cluster INTERFACE drrec::io MPI::MPI_CXX)
  if(NOT TARGET drrec::cuda)
    return()
  endif()
  find_path(DRREC_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(DRREC_NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(NOT DRREC_NCCL_INCLUDE_DIR OR NOT DRREC_NCCL_LIBRARY)
    message(STATUS "drrec: NCCL was not found, so GPUs will exchange their data through the host")
    return()
  endif()
  add_library(drrec::nccl INTERFACE IMPORTED GLOBAL)
  target_include_directories(drrec::nccl INTERFACE ${DRREC_NCCL_INCLUDE_DIR})
  target_link_libraries(drrec::nccl INTERFACE drrec::cuda ${DRREC_NCCL_LIBRARY})
endfunction()

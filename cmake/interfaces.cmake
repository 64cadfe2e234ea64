# What a consumer of each target gets. The source tree and the installed package both read this file, so that
# OpenMP and CUDA are looked for on the consumer's machine, with the consumer's compiler.

function(drrec_core_interface target include_folder)
  target_include_directories(${target} INTERFACE ${include_folder})
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_link_libraries(${target} INTERFACE Eigen3::Eigen Threads::Threads)
  if(NOT DRREC_OPENMP)
    target_compile_definitions(${target} INTERFACE DRREC_ONE_THREAD)
  elseif(TARGET OpenMP::OpenMP_CXX)
    # The library has its own threads, but a consumer's code may rely on getting OpenMP from this target.
    target_link_libraries(${target} INTERFACE OpenMP::OpenMP_CXX)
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
  if(DRREC_OPENMP AND TARGET OpenMP::OpenMP_CXX)
    target_compile_options(${target} INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${OpenMP_CXX_FLAGS}>")
  endif()
endfunction()

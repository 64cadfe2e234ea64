# The CUDA back end: the target drrec::cuda, and how this project's programs are compiled by nvcc.

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # sm_80's code also runs on sm_86 and sm_89, and 90 includes PTX for later GPUs. "native" fails where there is no GPU.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

add_library(drrec_cuda INTERFACE)
add_library(drrec::cuda ALIAS drrec_cuda)
drrec_cuda_interface(drrec_cuda)

# Adds C++ sources to a target and has nvcc compile them, together, as one generated file. Other targets still
# compile the same sources as C++. All of the target's sources see DRREC_WITH_CUDA.
function(drrec_cuda_sources target)
  set(includes "")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    string(APPEND includes "#include \"${source}\"\n")
  endforeach()
  cmake_path(GET ARGV1 STEM stem)
  set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${target}_${stem}.cu)
  file(CONFIGURE OUTPUT ${wrapper} CONTENT "${includes}" @ONLY)
  target_sources(${target} PRIVATE ${wrapper})
  target_link_libraries(${target} PRIVATE drrec::cuda)
  target_compile_definitions(${target} PRIVATE DRREC_WITH_CUDA)

  # The host half gets the C++ flags, so that -march means the same in every file. nvcc splits at bare commas.
  separate_arguments(options NATIVE_COMMAND "${CMAKE_CXX_FLAGS} -Wall -Wextra -Wshadow")
  list(TRANSFORM options REPLACE "," "\\\\,")
  list(TRANSFORM options PREPEND -Xcompiler=)
  list(APPEND options -Xptxas=--warn-on-spills)
  if(DRREC_WERROR)
    list(APPEND options -Xptxas=--warning-as-error)
  endif()
  set_source_files_properties(${wrapper} TARGET_DIRECTORY ${target} PROPERTIES COMPILE_OPTIONS "${options}")
endfunction()

function(drrec_cuda_program target)
  drrec_program(${target})
  drrec_cuda_sources(${target} ${ARGN})
endfunction()

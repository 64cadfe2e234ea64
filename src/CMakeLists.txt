# The models and the reader of logs, each compiled once, for this project's own programs and tests.

# cpu_build.cpp declares what the others define, so it is first where they are compiled as one file.
set(cpu_sources cpu_build.cpp desmil.cpp dr_gnn.cpp item_to_item.cpp)
add_library(drrec_compiled STATIC ${cpu_sources} choose_build.cpp read_log.cpp)
drrec_own_target(drrec_compiled)
target_include_directories(drrec_compiled PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
if(DRREC_CUDA)
  drrec_cuda_sources(drrec_compiled cuda.cpp)
endif()

# Compiles the models once more, for an instruction set that choose_build.cpp may pick when the program runs.
#
# A linker keeps one copy of each inline function, and an older CPU could not run the copy from these objects. So they
# are joined into one object first, in which every symbol is made local but the entry and the types' identities. libc++
# catches an exception by the address of those.
function(drrec_add_cpu_build name)
  set(entry drrec_${name}_build)
  add_library(${entry} OBJECT ${cpu_sources})
  drrec_own_target(${entry})
  set_target_properties(${entry} PROPERTIES UNITY_BUILD ON INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_definitions(${entry} PRIVATE DRREC_CPU_BUILD=${entry})
  target_compile_options(${entry} PRIVATE ${ARGN} -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  add_custom_command(OUTPUT ${entry}.o
    COMMAND ${DRREC_GNU_LD} -r --force-group-allocation -o ${entry}.o $<TARGET_OBJECTS:${entry}>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=${entry} --keep-global-symbol=_ZT[IS]* ${entry}.o
    DEPENDS ${entry} $<TARGET_OBJECTS:${entry}>
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(drrec_compiled PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${entry}.o)
endfunction()

if(DRREC_DISPATCH AND LINUX AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_program(DRREC_GNU_LD ld.bfd REQUIRED)
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mtune=haswell)
  drrec_add_cpu_build(avx2 ${avx2})
  drrec_add_cpu_build(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mtune=skylake-avx512)
  set_source_files_properties(choose_build.cpp PROPERTIES COMPILE_DEFINITIONS DRREC_DISPATCH)
endif()

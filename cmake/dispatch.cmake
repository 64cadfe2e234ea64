# Lets a program choose its instruction set when it starts.

if(DRREC_DISPATCH AND LINUX AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_program(DRREC_GNU_LD ld.bfd REQUIRED)
  set(DRREC_DISPATCHES ON)
endif()

# Compiles sources once more for AVX2 and for AVX-512, and adds the results to `target`. Each gets the macro
# DRREC_CPU_BUILD, with the name of the one symbol that it may show: `entry`, with its @ replaced by avx2 or avx512.
#
# A linker keeps one copy of each inline function, and an older CPU could not run the copy from these objects. So they
# are joined into one object first, in which every symbol is made local but the entry and the types' identities. libc++
# catches an exception by the address of those.
function(drrec_add_cpu_builds target entry)
  if(NOT DRREC_DISPATCHES)
    return()
  endif()
  target_compile_definitions(${target} PRIVATE DRREC_DISPATCH)
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mtune=haswell)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mtune=skylake-avx512)
  foreach(simd avx2 avx512)
    string(REPLACE @ ${simd} name ${entry})
    add_library(${name} OBJECT ${ARGN})
    drrec_own_target(${name})
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON INTERPROCEDURAL_OPTIMIZATION OFF)
    target_compile_definitions(${name} PRIVATE DRREC_CPU_BUILD=${name})
    target_compile_options(${name} PRIVATE ${${simd}_flags} -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    add_custom_command(OUTPUT ${name}.o
      COMMAND ${DRREC_GNU_LD} -r --force-group-allocation -o ${name}.o $<TARGET_OBJECTS:${name}>
      COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=${name} --keep-global-symbol=_ZT[IS]* ${name}.o
      DEPENDS ${name} $<TARGET_OBJECTS:${name}>
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  endforeach()
endfunction()

# Shows that the emulator can fail. One program is built from copies of the headers with faults planted in them.
# Each fault is in code of its own, and must break the test of that code.

set(faulty ${CMAKE_CURRENT_BINARY_DIR}/faulty)

function(drrec_plant_fault name header right wrong test symptom)
  set(path drrec/backend/cuda/detail/${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/${path})
  file(READ ${PROJECT_SOURCE_DIR}/include/${path} text)
  string(FIND "${text}" "${right}" place)
  if(place EQUAL -1)
    message(FATAL_ERROR "${header} no longer holds \"${right}\"; choose another line to plant the fault in")
  endif()
  string(REPLACE "${right}" "${wrong}" text "${text}")
  file(CONFIGURE OUTPUT ${faulty}/${path} CONTENT "@text@" @ONLY)
  add_test(NAME emulator_catches_${name} COMMAND drrec_planted_faults ${test})
  set_tests_properties(emulator_catches_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${symptom}")
endfunction()

drrec_plant_fault(missing_block_barrier hsic.cuh "__syncthreads();  // The vectors are staged." ""
  "hsic*" "is -?nan, not")
drrec_plant_fault(missing_warp_barrier lanes.cuh "*target = value;\n    __syncwarp();" "*target = value;"
  "--falling;Lanes see*" "column [0-9]+ is .*, not")
drrec_plant_fault(missing_bounds_check for_each.cuh "if (i < count) functor(i);" "if (count > 0) functor(i);"
  "for_each visits*" "a write outside an allocation|AddressSanitizer")
drrec_plant_fault(missing_transposition cublas.cuh "operation(g.transpose_b)" "CUBLAS_OP_N"
  "gemm*" "column [0-9]+ is .*, not")

drrec_emulated_program(drrec_planted_faults -O0 ../backend/lanes.cpp ../backend/dense.cpp)
target_include_directories(drrec_planted_faults BEFORE PRIVATE ${faulty})

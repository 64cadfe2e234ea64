drrec_program(hsic hsic.cpp)

if(DRREC_CUDA)
  drrec_cuda_program(train_drgnn train_drgnn.cpp)
  drrec_cuda_program(train_desmil train_desmil.cpp)
else()
  drrec_program(train_drgnn train_drgnn.cpp)
  drrec_program(train_desmil train_desmil.cpp)
endif()

// Instantiates both models. The portability build puts every header of the library before this file.
#include "drrec/drrec.hpp"

template class drrec::DrGnn<drrec::Cpu>;
template class drrec::Desmil<drrec::Cpu>;

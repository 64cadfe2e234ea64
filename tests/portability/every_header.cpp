// Includes every header of the library, and instantiates both models. CMake generates the list of headers.
#include "every_header.hpp"

template class drrec::DrGnn<drrec::Cpu>;
template class drrec::Desmil<drrec::Cpu>;

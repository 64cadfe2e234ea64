// The library `drrec::train`. A consumer's build compiles this file, with the consumer's own flags.

#define DRREC_COMPILED_TRAINING
#include "drrec/train.hpp"

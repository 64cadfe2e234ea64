#include "drrec/io/store/checkpoint.hpp"  // IWYU pragma: export
#include "drrec/models/step.hpp"          // IWYU pragma: export

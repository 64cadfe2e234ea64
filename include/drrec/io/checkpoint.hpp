#include "drrec/io/store/checkpoint.hpp"  // IWYU pragma: export

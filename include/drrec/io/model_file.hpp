#include "drrec/io/store/model_file.hpp"  // IWYU pragma: export

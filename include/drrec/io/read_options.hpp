#include "drrec/io/log/read_options.hpp"  // IWYU pragma: export

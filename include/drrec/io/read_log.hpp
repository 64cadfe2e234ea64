#include "drrec/io/log/read_log.hpp"  // IWYU pragma: export

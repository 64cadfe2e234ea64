#include "drrec/io/log/write_log.hpp"  // IWYU pragma: export

#include "drrec/io/log/times.hpp"  // IWYU pragma: export

#include "drrec/io/log/read_lists.hpp"  // IWYU pragma: export

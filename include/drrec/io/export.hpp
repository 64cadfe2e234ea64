#include "drrec/io/json.hpp"          // IWYU pragma: export
#include "drrec/io/store/export.hpp"  // IWYU pragma: export

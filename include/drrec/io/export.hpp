#include "drrec/io/store/export.hpp"  // IWYU pragma: export

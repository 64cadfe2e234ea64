#include "drrec/search/auto_options.hpp"  // IWYU pragma: export

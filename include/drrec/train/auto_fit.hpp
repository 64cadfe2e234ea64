#include "drrec/search/auto_fit.hpp"  // IWYU pragma: export

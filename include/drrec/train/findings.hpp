#include "drrec/report/findings.hpp"  // IWYU pragma: export

#include "drrec/report/report.hpp"  // IWYU pragma: export

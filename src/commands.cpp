#define DRREC_COMMAND
#include "commands.hpp"

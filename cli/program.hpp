#pragma once

#include <functional>

namespace drrec::workflow {
struct Session;
}

namespace drrec::cli {

/// The whole program, which returns its exit status. `extend` sees each command's session first, and may give
/// it readers of more formats.
int run(int argc, char** argv, const std::function<void(workflow::Session&)>& extend = {});

}  // namespace drrec::cli

#include "serve.hpp"

void drrec::server::serve(const std::string& /*model*/, const ServeRequest& /*request*/,
                          const Setup& /*setup*/) {
  detail::fail(
      "this drrec was built without the server; install Boost's headers, such as libboost-dev, and build it "
      "again");
}

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drrec/registry/detail/option_table.hpp"
#include "drrec/workflow/live_model.hpp"

/// The command `serve`. docs/server.md is its manual.
namespace drrec::server {

/// Its flags.
struct ServeRequest {
  std::string host = "127.0.0.1";
  int port = 8080;
  std::optional<std::string> events_dir = {}, token_file = {};
  std::vector<std::string> allow_host = {};
  int max_connections = 2048, idle_seconds = 30, threads = 1;
};

inline void list_options(ServeRequest& r, detail::OptionTable& table) {
  using detail::text_row;
  table.add(r.host, text_row("host", "ADDRESS", "Where to listen; any but a loopback address needs a token"));
  table.add(r.port, {"port", {}, "With 0, the system chooses one", {0, 65535}});
  table.add(r.events_dir, text_row("events_dir", "FOLDER", "Take events, and keep them here for update"));
  table.add(r.token_file,
            text_row("token_file", "FILE",
                     "It holds the bearer token that requests need [the variable DRREC_TOKEN, or none]"));
  table.add(r.allow_host, text_row("allow_host", "NAME,...",
                                   "Names that clients may reach it by, beside localhost and addresses"));
  table.add(r.max_connections, {"max_connections", {}, "Further ones get the status 429", {1, 1e6}});
  table.add(r.idle_seconds,
            {"idle_seconds", {}, "The time that a client has for each header, body and answer", {1, 86400}});
}

/// What the program brings.
struct Setup {
  LiveOptions live;
  std::function<std::string(const TrainedModel&)> describe;  ///< As JSON.
  std::function<std::string(const std::string&)> spell;      ///< Rewrites a message's options as flags.
};

/// Returns after SIGTERM or SIGINT, once the requests in hand are answered.
void serve(const std::string& model, const ServeRequest& request, const Setup& setup);

}  // namespace drrec::server

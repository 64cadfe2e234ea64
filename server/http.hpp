#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

/// An HTTP/1.1 server that knows nothing of recommenders.
namespace drrec::server {

/// It refers to the connection's memory.
struct HttpRequest {
  std::string_view method, path, host, authorization, content_type, body;
  bool needs_host;  ///< False for HTTP/1.0.
};

struct HttpResponse {
  int status = 200;
  std::string body = {};
  const char* type = "application/json";
  const char *header = nullptr, *value = nullptr;  ///< One more, if it has one.
};

/// Slow work has threads of its own, so that it holds up no other request. Each takes one request at a time.
enum class Lane { quick, disk, slow, slowest };

/// Many threads call it at once. It must not throw.
class Handler {
 public:
  virtual ~Handler() = default;
  /// Sees a request before its body is read. Any response ends the connection.
  virtual std::optional<HttpResponse> check(const HttpRequest& request) = 0;
  virtual Lane lane_of(const HttpRequest& request) = 0;
  virtual HttpResponse answer(const HttpRequest& request) = 0;
  /// For a fault that the server itself has found.
  virtual HttpResponse refusal(int status, const std::string& message) = 0;
};

struct HttpOptions {
  std::string host;
  int port, threads, max_connections, idle_seconds;
  bool may_leave_loopback;
};

/// Whether a Host header names an address or localhost. No other site can take over such a name.
bool is_fixed_host(std::string_view name);

class HttpServer {
 public:
  /// Listens from now on, and catches SIGTERM and SIGINT. Throws if it cannot.
  HttpServer(const HttpOptions& options, Handler& handler);
  ~HttpServer();

  [[nodiscard]] std::string url() const;
  [[nodiscard]] int connections() const;

  /// Returns after one of those signals, once the requests in hand are answered.
  void run();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace drrec::server

#include "serve.hpp"

#include <cstdlib>
#include <future>
#include <iostream>
#include <thread>

#include "http.hpp"
#include "metrics.hpp"
#include "served_files.hpp"

namespace drrec::server {
namespace {

using namespace strings;

struct Route {
  std::string_view path, method;
  bool is_open = false;  ///< Whether it needs no token. These tell nothing of the model.
  Lane lane = Lane::quick;
};

/// The last stands for any other path.
constexpr std::array<Route, 12> routes{{{"/v1/recommend", "POST"},
                                        {"/healthz", "GET", true},
                                        {"/v1/similar", "POST"},
                                        {"/v1/score", "POST"},
                                        {"/v1/events", "POST", false, Lane::disk},
                                        {"/v1/explain", "POST", false, Lane::slow},
                                        {"/v1/audience", "POST", false, Lane::slowest},
                                        {"/v1/model", "GET", false, Lane::slow},
                                        {"/metrics", "GET"},
                                        {"/openapi.json", "GET", true},
                                        {"/", "GET", true},
                                        {"other", ""}}};

/// Empty if there is none.
std::string token_of(const ServeRequest& request) {
  const char* variable = std::getenv("DRREC_TOKEN");
  if (request.token_file) detail::opened(*request.token_file, "r");
  const std::string text =
      request.token_file ? detail::whole_file(*request.token_file) : (variable != nullptr ? variable : "");
  std::string token(detail::visible_part(text));
  const bool is_word =
      !token.empty() && std::ranges::all_of(token, [](char c) { return c > ' ' && c < 127; });
  detail::require<OptionError>(is_word || (!request.token_file && text.empty()),
                               request.token_file ? "`token_file`" : "DRREC_TOKEN",
                               " must hold one word of ASCII, such as openssl rand -hex 32 prints");
  return token;
}

/// Its time does not tell how much of the secret was guessed.
bool is_secret(std::string_view given, std::string_view secret) {
  std::size_t differences = given.size() ^ secret.size();
  for (std::size_t n = 0; n < given.size(); ++n)
    differences |= static_cast<unsigned char>(given[n] ^ secret[n % secret.size()]);
  return differences == 0;
}

/// The routes, and who may use them.
class Api final : public Handler {
 public:
  Api(const std::string& model, const ServeRequest& request, const Setup& setup)
      : request_(request),
        setup_(setup),
        token_(token_of(request)),
        http_({request.host, request.port, request.threads, request.max_connections, request.idle_seconds,
               !token_.empty()},
              *this),
        live_(model, {setup.live.serve, setup.live.encoders, request.events_dir, setup.live.names}) {}

  void run() {
    std::cout << "listening on " << http_.url() << std::endl;
    std::promise<void> stopped;
    std::thread watcher([&, done = stopped.get_future()] {
      while (done.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) refresh();
    });
    http_.run();
    stopped.set_value();
    watcher.join();
  }

  std::optional<HttpResponse> check(const HttpRequest& request) override {
    const Route& route = routes.at(route_of(request));
    const auto refused = [&](int status, const std::string& message, const char* header = nullptr,
                             const char* value = nullptr) {
      traffic_.at(route_of(request)).add(status, 0);
      return HttpResponse{status, error_text(message), "application/json", header, value};
    };
    if (!is_our_host(request))
      return refused(403, sentence("this server is not known as ", shown(request.host),
                                   "; add the name with --allow-host"));
    const bool is_bearer = detail::lower_case(request.authorization.substr(0, 7)) == "bearer ";
    if (!token_.empty() && !route.is_open &&
        !(is_bearer && is_secret(request.authorization.substr(7), token_)))
      return refused(401, "this needs the header Authorization: Bearer, with the server's token",
                     "WWW-Authenticate", "Bearer");
    if (route.method.empty()) return refused(404, "there is no such path; /openapi.json lists them");
    if (request.method != route.method && (request.method != "HEAD" || route.method != "GET"))
      return refused(405, sentence("this path takes ", route.method), "Allow",
                     route.method == "GET" ? "GET, HEAD" : "POST");
    // A browser asks before it sends JSON to another site, and this server never agrees.
    const std::string_view type = request.content_type.substr(0, request.content_type.find_first_of("; "));
    if (route.method == "POST" && detail::lower_case(type) != "application/json")
      return refused(415, "the body must be JSON, with the header Content-Type: application/json");
    return std::nullopt;
  }

  Lane lane_of(const HttpRequest& request) override { return routes.at(route_of(request)).lane; }

  HttpResponse answer(const HttpRequest& request) override {
    const Stopwatch clock;
    HttpResponse response;
    try {
      response = routed(request);
    } catch (const NotFound& error) {
      response = {404, error_text(error.what())};
    } catch (const std::exception& error) {
      // A query can fail only by what it asks, but events can also fail by the disk.
      const bool is_theirs =
          dynamic_cast<const OptionError*>(&error) != nullptr ||
          (dynamic_cast<const Error*>(&error) != nullptr && lane_of(request) != Lane::disk);
      if (!is_theirs) say(sentence("error: ", request.path, ": ", error.what()));
      response = {is_theirs ? 400 : 503,
                  error_text(is_theirs ? error.what() : "the server could not do this; its log says why")};
    }
    traffic_.at(route_of(request)).add(response.status, clock.seconds());
    return response;
  }

  HttpResponse refusal(int status, const std::string& message) override {
    traffic_.back().add(status, 0);
    return {status, error_text(message)};
  }

 private:
  static std::size_t route_of(const HttpRequest& request) {
    return std::ranges::find(routes.begin(), routes.end() - 1, request.path, &Route::path) - routes.begin();
  }

  static std::string error_text(const std::string& message) {
    return nlohmann::json{{"error", json_text(message)}}.dump();
  }

  void say(const std::string& line) const {
    std::cerr << sentence("drrec: ", printable(setup_.spell(line)), '\n');
  }

  /// A web page can have its own name lead here, but its requests then carry that name.
  [[nodiscard]] bool is_our_host(const HttpRequest& request) const {
    if (request.host.empty()) return !request.needs_host;
    const std::string name = detail::lower_case(
        request.host.substr(0, request.host.ends_with(']') ? request.host.size() : request.host.rfind(':')));
    return name == request_.host || is_fixed_host(name) ||
           std::ranges::any_of(request_.allow_host,
                               [&](const std::string& own) { return detail::lower_case(own) == name; });
  }

  HttpResponse routed(const HttpRequest& request) {
    const std::string_view path = request.path;
    if (path == "/v1/events") {
      const Size count = live_.accept(request.body);
      events_ += count;
      return {200, sentence("{\"accepted\":", count, '}')};
    }
    if (request.method == "POST") return {200, live_.answer(path.substr(path.rfind('/') + 1), request.body)};
    if (path == "/healthz") return {200, "ok\n", "text/plain"};
    if (path == "/v1/model") return {200, setup_.describe(*live_.model())};
    if (path == "/metrics") return {200, metrics(), "text/plain; version=0.0.4"};
    if (path == "/openapi.json") return {200, openapi_text};
    return {200, page_text, "text/html; charset=utf-8", "Content-Security-Policy",
            "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; "
            "frame-ancestors 'none'"};
  }

  void refresh() try {
    if (!live_.refresh()) return;
    ++swaps_;
    loaded_at_ = detail::time_now();
    say("took up the model file again");
  } catch (const std::exception& error) {
    ++failed_swaps_;
    say(sentence("warning: the old model stays: ", error.what()));
  }

  [[nodiscard]] std::string metrics() const {
    std::string counts = metric_heading("requests_total", "counter", "Requests, by path and status."),
                times = metric_heading("request_seconds", "histogram", "The time to compute an answer.");
    for (std::size_t n = 0; n < routes.size(); ++n) {
      counts += traffic_.at(n).counts(routes.at(n).path);
      times += traffic_.at(n).histogram(routes.at(n).path);
    }
    return sentence(counts, times, metric("connections", "Open connections.", http_.connections()),
                    metric("events_total", "Events that were accepted.", events_),
                    metric("recent_events", "Events in memory that the model has not learned from.",
                           live_.recent_events()),
                    metric("model_swaps_total", "Model files that were taken up after the first.", swaps_),
                    metric("model_failures_total", "Attempts to take one up that failed.", failed_swaps_),
                    metric("model_loaded_timestamp_seconds", "When the model was taken up.",
                           loaded_at_ / detail::one_second));
  }

  const ServeRequest& request_;
  const Setup& setup_;
  std::string token_;
  std::array<Traffic, routes.size()> traffic_;
  std::atomic<Size> events_ = 0, swaps_ = 0, failed_swaps_ = 0, loaded_at_ = detail::time_now();
  HttpServer http_;
  LiveModel live_;
};

}  // namespace

void serve(const std::string& model, const ServeRequest& request, const Setup& setup) {
  Api(model, request, setup).run();
}

}  // namespace drrec::server

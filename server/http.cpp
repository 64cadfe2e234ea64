#include "http.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <list>
#include <thread>
#include <unordered_set>
#include <utility>  // Boost 1.74 uses std::exchange without this.
#include <vector>

// clang-format off
#include <boost/asio.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
// clang-format on

#include "drrec/core/error.hpp"

namespace drrec::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;
using namespace std::chrono_literals;

constexpr std::size_t most_header_bytes = 16 << 10, most_body_bytes = 1 << 20;
constexpr int most_waiting_for_slowest = 4;

/// What all connections share.
struct Shared {
  Handler& handler;
  Clock::duration patience;
  std::atomic<int> connections = 0, waiting_for_slowest = 0;
  std::array<asio::thread_pool, 3> lanes{asio::thread_pool(1), asio::thread_pool(1), asio::thread_pool(1)};
};

class Connection;

/// A thread, with the connections that only it touches. One timer serves them all.
struct Worker {
  asio::io_context context{1};
  asio::steady_timer timer{context};
  std::unordered_set<Connection*> connections;
  std::optional<Clock::time_point> stopped_at;

  void sweep();
};

// NOLINTBEGIN(misc-no-recursion): each step only schedules the next.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Worker& worker, Shared& shared)
      : socket_(std::move(socket)), worker_(worker), shared_(shared) {
    worker_.connections.insert(this);
  }

  ~Connection() {
    worker_.connections.erase(this);
    --shared_.connections;
  }

  void read() {
    parser_.emplace();
    parser_->header_limit(most_header_bytes);
    parser_->body_limit(most_body_bytes);
    wait(shared_.patience);
    http::async_read_header(socket_, buffer_, *parser_, Then<&Connection::on_header>{shared_from_this()});
  }

  void refuse(int status, const std::string& message) {
    send(shared_.handler.refusal(status, message), false);
  }

  /// Once the server stops, an idle client has a moment for a request that is on its way, and others have ten
  /// seconds.
  void check_time(Clock::time_point now) {
    if (deadline_ == Clock::time_point::max()) return;
    const bool is_idle = parser_ && !parser_->got_some();
    const bool is_over =
        worker_.stopped_at && now > std::max(*worker_.stopped_at, since_) + (is_idle ? 200ms : 10s);
    if (now < deadline_ && !is_over) return;
    error_code ignored;
    socket_.cancel(ignored);
  }

 private:
  template <void (Connection::*Step)(error_code)>
  struct Then {
    std::shared_ptr<Connection> self;
    void operator()(error_code error, std::size_t /*bytes*/) const { (*self.*Step)(error); }
  };

  void wait(Clock::duration time) { deadline_ = (since_ = Clock::now()) + time; }

  [[nodiscard]] HttpRequest request() const {
    const auto& message = parser_->get();
    const auto view = [](auto text) { return std::string_view(text.data(), text.size()); };
    const std::string_view target = view(message.target());
    return {view(message.method_string()),
            target.substr(0, target.find('?')),
            view(message[http::field::host]),
            view(message[http::field::authorization]),
            view(message[http::field::content_type]),
            message.body(),
            message.version() > 10};
  }

  void on_header(error_code error) {
    if (error) return on_request(error);
    if (auto refusal = shared_.handler.check(request())) return send(std::move(*refusal), false);
    if (parser_->is_done()) return on_request({});
    wait(shared_.patience);
    if (!boost::beast::iequals(parser_->get()[http::field::expect], "100-continue")) return read_body({});
    static constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(socket_, asio::buffer(go_on.data(), go_on.size()),
                      Then<&Connection::read_body>{shared_from_this()});
  }

  void read_body(error_code error) {
    // A short body has mostly come with its header, and needs no further turn of the loop.
    if (!error && !parser_->chunked() && buffer_.size() > 0)
      buffer_.consume(parser_->put(buffer_.data(), error));
    if (error || parser_->is_done()) return on_request(error);
    http::async_read(socket_, buffer_, *parser_, Then<&Connection::on_request>{shared_from_this()});
  }

  void on_request(error_code error) {
    if (error) return on_fault(error);
    const Lane lane = shared_.handler.lane_of(request());
    if (lane == Lane::quick) return send(shared_.handler.answer(request()), true);
    if (lane == Lane::slowest && ++shared_.waiting_for_slowest > most_waiting_for_slowest) {
      --shared_.waiting_for_slowest;
      return refuse(429, "too many requests of this kind are waiting; try again later");
    }
    deadline_ = Clock::time_point::max();
    asio::post(shared_.lanes.at(static_cast<int>(lane) - 1), [self = shared_from_this(), lane]() mutable {
      HttpResponse response = self->shared_.handler.answer(self->request());
      if (lane == Lane::slowest) --self->shared_.waiting_for_slowest;
      asio::io_context& home = self->worker_.context;
      asio::post(home, [back = std::move(self), done = std::move(response)]() mutable {
        back->send(std::move(done), true);
      });
    });
  }

  void on_fault(error_code error) {
    if (error == http::error::body_limit) return refuse(413, "a body may have at most 1 MiB");
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return refuse(431, "a header may have at most 16 KiB");
    if (!parser_->got_some()) return;
    if (error == asio::error::operation_aborted) return refuse(408, "the request took too long to arrive");
    if (error.category() == error_code(http::error::bad_method).category())
      refuse(400, "this is no HTTP request: " + error.message());
  }

  void send(HttpResponse own, bool may_go_on) {
    const bool has_header = parser_ && parser_->is_header_done();
    response_ = {static_cast<http::status>(own.status), has_header ? parser_->get().version() : 11,
                 std::move(own.body)};
    response_.set(http::field::content_type, own.type);
    response_.set("X-Content-Type-Options", "nosniff");
    if (own.header != nullptr) response_.set(own.header, own.value);
    response_.keep_alive(may_go_on && parser_->keep_alive() && !worker_.stopped_at);
    response_.prepare_payload();
    if (has_header && parser_->get().method() == http::verb::head) response_.body().clear();
    parser_.reset();
    wait(shared_.patience);
    http::async_write(socket_, response_, Then<&Connection::on_sent>{shared_from_this()});
  }

  void on_sent(error_code error) {
    if (error) return;
    const bool goes_on = response_.keep_alive();
    response_ = {};
    if (goes_on) return read();
    socket_.shutdown(tcp::socket::shutdown_send, error);
    wait(2s);
    drain(error);
  }

  /// Closing with unread input would reset the connection, and the client might lose the response.
  void drain(error_code error) {
    buffer_.clear();
    if (!error && Clock::now() < deadline_)
      socket_.async_read_some(buffer_.prepare(4096), Then<&Connection::drain>{shared_from_this()});
  }

  Socket socket_;
  Worker& worker_;
  Shared& shared_;
  boost::beast::flat_buffer buffer_{2 * most_header_bytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
  Clock::time_point since_, deadline_;
};

void Worker::sweep() {
  const Clock::time_point now = Clock::now();
  for (Connection* connection : connections) connection->check_time(now);
  if (stopped_at && connections.empty()) return;
  timer.expires_after(100ms);
  timer.async_wait([this](error_code /*error*/) { sweep(); });
}

/// As many as were asked for, unless the process may not open that many files.
int affordable_connections(int wanted) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &files) != 0) getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::min<rlim_t>(wanted, std::max<rlim_t>(files.rlim_cur, 256) - 192));
}

}  // namespace

bool is_fixed_host(std::string_view name) {
  error_code error;
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  asio::ip::make_address(std::string(name), error);
  return !error || name == "localhost";
}

struct HttpServer::State {
  State(const HttpOptions& options, Handler& handler)
      : workers(options.threads),
        shared{handler, std::chrono::seconds(options.idle_seconds)},
        most(affordable_connections(options.max_connections)) {}

  void accept() {
    if (++next == workers.end()) next = workers.begin();
    acceptor.async_accept(next->context.get_executor(),
                          [this, &worker = *next](error_code error, Socket socket) {
                            if (!acceptor.is_open()) return;
                            if (error) {
                              pause.expires_after(20ms);
                              return pause.async_wait([this](error_code /*error*/) { accept(); });
                            }
                            take(std::move(socket), worker);
                            accept();
                          });
  }

  /// A refusal needs a file too, so only a few wait for theirs, and further connections are just closed.
  void take(Socket socket, Worker& worker) {
    if (shared.connections >= most + 64) return;
    error_code ignored;
    socket.set_option(tcp::no_delay(true), ignored);
    asio::post(worker.context, [this, &worker, own = std::move(socket),
                                fits = ++shared.connections <= most]() mutable {
      const auto connection = std::make_shared<Connection>(std::move(own), worker, shared);
      fits ? connection->read() : connection->refuse(429, "there are too many connections; try again later");
    });
  }

  void stop() {
    acceptor.close();
    for (Worker& worker : workers)
      asio::post(worker.context, [&worker] { worker.stopped_at = Clock::now(); });
  }

  std::list<Worker> workers;
  Shared shared;
  int most;
  std::list<Worker>::iterator next = workers.begin();
  tcp::acceptor acceptor{workers.front().context};
  asio::steady_timer pause{workers.front().context};
  asio::signal_set signals{workers.front().context, SIGTERM, SIGINT};
};
// NOLINTEND(misc-no-recursion)

HttpServer::HttpServer(const HttpOptions& options, Handler& handler)
    : state_(std::make_unique<State>(options, handler)) {
  error_code error;
  const auto address =
      asio::ip::make_address(options.host == "localhost" ? "127.0.0.1" : options.host, error);
  detail::require<OptionError>(!error, "`host` needs an address, such as 127.0.0.1 or 0.0.0.0, not ",
                               strings::shown(options.host));
  detail::require<OptionError>(address.is_loopback() || options.may_leave_loopback,
                               "other machines could reach ", address.to_string(),
                               ", so it needs a token; give `token_file`, or set the variable DRREC_TOKEN");
  try {
    state_->acceptor = {state_->workers.front().context,
                        {address, static_cast<unsigned short>(options.port)}};
  } catch (const boost::system::system_error& fault) {
    detail::fail("cannot listen on port ", options.port, " of ", address.to_string(), ": ",
                 fault.code().message(), "; check `port` and `host`");
  }
}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  const tcp::endpoint own = state_->acceptor.local_endpoint();
  const bool is_v6 = own.address().is_v6();
  return strings::sentence("http://", is_v6 ? "[" : "", own.address().to_string(), is_v6 ? "]:" : ":",
                           own.port());
}

int HttpServer::connections() const {
  return state_->shared.connections;
}

void HttpServer::run() {
  state_->signals.async_wait([this](error_code /*error*/, int /*signal*/) { state_->stop(); });
  state_->accept();
  std::vector<std::thread> threads;
  for (Worker& worker : state_->workers) worker.sweep();
  for (Worker& worker : state_->workers) threads.emplace_back([&worker] { worker.context.run(); });
  for (std::thread& thread : threads) thread.join();
}

}  // namespace drrec::server

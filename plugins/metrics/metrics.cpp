// metrics: serves /metrics and /health over HTTP. See docs/bundled/metrics.md.
#include <bulkhead/cpp/monitor.hpp>
#include <bulkhead/cpp/net.hpp>
#include <bulkhead/cpp/plugin.hpp>
#include <bulkhead/cpp/report_names.hpp>
#include <bulkhead/cpp/turns.hpp>
#include <fmt/format.h>

#include <set>

#include "request_reader.hpp"

namespace {

constexpr std::uint32_t most_clients = 8;

// However often clients ask, the host builds the text at most this often.
constexpr std::uint64_t text_lifetime_ns = 1'000'000'000;

struct Response {
  std::string_view status;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
};

class Metrics {
public:
  struct Config {
    std::string address = "127.0.0.1";
    std::uint16_t port = 9464;
    std::uint32_t timeout_ms = 5000;
    bool degraded_is_healthy = true;

    void fields(bh::Fields& field) {
      field.optional("address", address, {.about = "The address or name to listen at."});
      field.optional("port", port, {.about = "With 0 the system picks one."});
      field.optional("timeout_ms", timeout_ms,
                     {.about = "How long a client has for its request and the response.",
                      .least = 1,
                      .most = 600'000});
      field.optional("degraded_is_healthy", degraded_is_healthy,
                     {.about = "Whether /health passes a host that is degraded."});
    }
  };

  Metrics(bh::Context context, Config config) : context_(context), config_(std::move(config)) {}

  bh::Task<> start() {
    listener_ = *co_await bh::Network(context_).listen(config_.address, config_.port);
    const bh::Address bound = listener_.local_address();
    const bool is_ipv6 = bound.host.find(':') != std::string::npos;
    const std::string url = fmt::format("http://{}:{}/metrics",
                                        is_ipv6 ? "[" + bound.host + "]" : bound.host, bound.port);
    context_.set_details(bh::map({{"summary", "serving " + url}, {"url", url}}));
    tasks_.start(accept_clients());
  }

private:
  // Each client's task has its number as the key. When all places are taken the oldest client
  // makes room, so that clients who say nothing cannot keep a scraper out.
  bh::Task<> accept_clients() {
    for (std::uint64_t number = 1;; ++number) {
      bh::TcpConnection client = *co_await listener_.accept();
      if (clients_.size() == most_clients) {
        tasks_.cancel(clients_.extract(clients_.begin()).value());
      }
      tasks_.start(serve_client(std::move(client), number), number);
    }
  }

  // One request and its response. However the task ends, that closes the connection.
  bh::Task<> serve_client(bh::TcpConnection client, std::uint64_t number) {
    using Progress = metrics::RequestReader::Progress;
    clients_.insert(number);
    const bh::ScopeExit leave(context_, [this, number] { clients_.erase(number); });
    const bh::Resource deadline =
        context_.every(config_.timeout_ms, [this, number] { tasks_.cancel(number); });

    metrics::RequestReader request;
    Progress progress = Progress::incomplete;
    while (progress == Progress::incomplete) {
      const bh::Result<std::string> bytes = co_await client.read(4096);
      if (!bytes || bytes->empty()) {
        co_return;
      }
      progress = request.feed(*bytes);
    }
    Response response{"400 Bad Request", "that is not an HTTP request\n"};
    if (progress == Progress::too_large) {
      response = {"431 Request Header Fields Too Large", "a request has at most 8 KiB\n"};
    } else if (progress == Progress::complete) {
      bh::Result<Response> made = co_await respond_to(request);
      response = made ? std::move(*made) : unavailable(made.error().reason);
    }
    const std::string bytes =
        fmt::format("HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n"
                    "Connection: close\r\n\r\n{}",
                    response.status, response.type, response.body.size(),
                    request.is_head() ? std::string_view() : response.body);
    static_cast<void>(co_await send_and_linger(client, bytes)); // the client may have gone
  }

  // Closing with bytes unread would reset the connection, and could lose the response.
  static bh::Task<> send_and_linger(const bh::TcpConnection& client, std::string_view bytes) {
    *co_await client.write(bytes);
    *co_await client.finish();
    for (int reads = 0; reads < 16; ++reads) {
      const std::string rest = *co_await client.read(4096);
      if (rest.empty()) {
        break;
      }
    }
  }

  bh::Task<Response> respond_to(const metrics::RequestReader& request) {
    if (!request.is_get() && !request.is_head()) {
      co_return Response{"405 Method Not Allowed", "use GET\n"};
    }
    if (request.path() == "/metrics") {
      co_return *co_await read_metrics();
    }
    if (request.path() == "/health") {
      co_return *co_await check_health();
    }
    co_return Response{"404 Not Found", "there are /metrics and /health\n"};
  }

  bh::Task<Response> read_metrics() {
    // A client that leaves must not throw away the text that it has made the host build.
    *co_await refresh_text().uninterrupted();
    co_return Response{"200 OK", text_, "text/plain; version=0.0.4; charset=utf-8"};
  }

  bh::Task<> refresh_text() {
    const auto turn = *co_await refreshing_.take();
    if (text_.empty() || context_.now_ns() - text_made_ns_ >= text_lifetime_ns) {
      text_ = *co_await bh::Monitor(context_).metrics();
      text_made_ns_ = context_.now_ns();
    }
  }

  bh::Task<Response> check_health() const {
    const bh::Value verdict = *co_await bh::Monitor(context_).verdict();
    const std::string phase(verdict["phase"].string());
    const std::string outcome(verdict["outcome"].string());
    const auto reached = bh::from_name<bh::HostPhase>(phase);
    if (reached != bh::HostPhase::booted && reached != bh::HostPhase::settled) {
      co_return unavailable(phase);
    }
    const auto health = bh::from_name<bh::HostOutcome>(outcome);
    const bool healthy = health == bh::HostOutcome::ready ||
                         (health == bh::HostOutcome::degraded && config_.degraded_is_healthy);
    co_return healthy ? Response{"200 OK", outcome + "\n"} : unavailable(outcome);
  }

  static Response unavailable(const std::string& why) {
    return {"503 Service Unavailable", why + "\n"};
  }

  bh::Context context_;
  Config config_;
  std::string text_;
  std::uint64_t text_made_ns_ = 0;
  bh::Turns refreshing_;
  std::set<std::uint64_t> clients_;
  bh::TcpListener listener_;
  bh::Tasks tasks_{context_};
};

} // namespace

BH_PLUGIN_ENTRY(metrics) {
  // The listener and two clients are safe from other plugins. The limit leaves room for the client
  // that pushes the oldest out, and for looking up a name.
  static const bh::Manifest<Metrics> manifest(
      {.id = "metrics",
       .version = BULKHEAD_VERSION,
       .descriptor_reserve = 3,
       .descriptor_limit = most_clients + 4,
       .summary = "Serves Prometheus metrics and a health check over HTTP."});
  return manifest.raw();
}

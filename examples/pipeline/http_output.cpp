// An output that posts each line to an HTTP server, with the token LOG_TOKEN of `credentials`.
// If the server refuses one, the plugin fails, and its `restart` policy decides what follows.
#include <bulkhead/cpp/items.hpp>
#include <bulkhead/cpp/net.hpp>
#include <bulkhead/cpp/plugin.hpp>

namespace {

class HttpOutput {
public:
  struct Config {
    std::string host = "127.0.0.1";
    std::uint16_t port = 80;
    void fields(bh::Fields& field) {
      field.optional("host", host);
      field.optional("port", port, {.least = 1});
    }
  };

  HttpOutput(bh::Context context, Config config) : context_(context), config_(std::move(config)) {}

  bh::Task<> start() {
    const bh::Value name = bh::map({{"name", "LOG_TOKEN"}});
    token_ = (*co_await context_.call("credentials", "get", name))["value"].string();
  }

  static bh::Methods<HttpOutput> methods() { return {{"write", &HttpOutput::write}}; }

private:
  bh::Task<> write(const bh::Call& call) const {
    const bh::Items lines(call);
    while (const std::optional<bh::Value> line = *co_await lines.next()) {
      if (const bh::Result<> posted = co_await post(std::string(line->string())); !posted) {
        context_.give_up(posted.error());
      }
    }
  }

  bh::Task<> post(std::string line) const {
    const bh::TcpConnection server =
        *co_await bh::Network(context_).connect(config_.host, config_.port);
    const std::string request = "POST / HTTP/1.0\r\nAuthorization: Bearer " + token_ +
                                "\r\nContent-Length: " + std::to_string(line.size()) + "\r\n\r\n" +
                                line;
    (co_await server.write(request)).check();
    std::string status; // "HTTP/1.1 204"
    for (std::string more = " "; status.size() < 12 && !more.empty(); status += more) {
      more = *co_await server.read();
    }
    if (status.find(" 2") != 8) {
      throw bh::Exception(BH_ERROR_UNAVAILABLE, "the server answered: " + status.substr(0, 12));
    }
  }

  bh::Context context_;
  Config config_;
  std::string token_;
};

} // namespace

BH_PLUGIN_ENTRY(http_output) {
  static const bh::Manifest<HttpOutput> manifest(
      {.id = "http-output",
       .version = "1.0.0",
       .provides = {{"output", 1, BH_SERVICE_SHARED | BH_SERVICE_TAKES_ITEMS}},
       .needs = {{"credentials"}}});
  return manifest.raw();
}

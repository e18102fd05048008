// Counts, streams and listens, for the tests of services.
//
// A test makes other builds of it by changing `build` in a copy of the file. The first word is the
// version, and the second is the step at which that build fails.
#include <bulkhead/cpp/datagram.hpp>
#include <bulkhead/cpp/items.hpp>
#include <bulkhead/cpp/lock.hpp>
#include <bulkhead/cpp/net.hpp>
#include <bulkhead/cpp/plugin.hpp>
#include <bulkhead/cpp/providers.hpp>
#include <bulkhead/cpp/unix.hpp>
#include <bulkhead/cpp/upgrade.hpp>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <thread>

namespace {

volatile char build[] = "counter-build:0000 nowhere     ";

std::string build_word(std::size_t from) {
  std::string word;
  for (std::size_t at = from; build[at] != ' '; ++at) {
    word += build[at];
  }
  return word;
}

bool fails_at(std::string_view step) {
  return build_word(19) == step;
}

class Counter {
public:
  Counter(bh::Context context, bh::View config)
      : context_(context), config_(config), count_(bh::inherited_state(context).integer_or(0)) {
    if (fails_at("create")) {
      throw bh::Exception(BH_ERROR_FAILED, "this build fails in its create");
    }
  }

  bh::Task<> start() {
    if (const std::string topic(config_["topic"].string()); !topic.empty()) {
      subscribe(topic);
    }
    if (config_["listen"].bool_or(false)) {
      listener_ = *co_await bh::Network(context_).listen("127.0.0.1", 0);
    }
    if (const std::uint32_t port = number(config_["port"]); port != 0) {
      const std::string host = fails_at("address") ? "localhost" : "127.0.0.1";
      listener_ = *co_await bh::Network(context_).listen(host, port);
    }
    if (config_["listen_late"].bool_or(false)) {
      tasks_.start(listen_late());
    }
    if (const std::string path(config_["unix"].string()); !path.empty()) {
      unix_listener_ = *co_await bh::UnixSockets(context_).listen(path);
    }
    if (const std::string where(config_["datagrams"].string()); where == "udp") {
      const std::uint32_t port = number(config_["udp_port"]);
      datagrams_ = *co_await bh::Datagrams(context_).bind("127.0.0.1", port);
    } else if (!where.empty()) {
      datagrams_ = *co_await bh::Datagrams(context_).bind_unix(where);
    }
    if (fails_at("crash")) {
      std::_Exit(3);
    }
    if (fails_at("start") || config_["fail"].bool_or(false)) {
      throw bh::Exception(BH_ERROR_FAILED, "it fails in its start");
    }
    if (fails_at("hang") || config_["start_ms"].integer_or(0) != 0) {
      (co_await context_.sleep(fails_at("hang") ? 3'600'000 : number(config_["start_ms"]))).check();
    }
    if (listener_) {
      tasks_.start(accept_clients());
    }
    if (datagrams_) {
      tasks_.start(count_datagrams());
    }
  }

  [[nodiscard]] bh::Task<bh::Value> save_for_upgrade() const {
    if (!saving_.empty()) {
      context_.publish("counter.will_save", {});
    }
    if (saving_ == "hangs") {
      (co_await context_.sleep(3'600'000)).check();
    }
    if (saving_ == "asks by udp") {
      const bh::DatagramSocket client = *co_await bh::Datagrams(context_).bind("127.0.0.1", 0);
      const bh::Address own = client.local_address();
      (co_await client.send_to(own, "?")).check();
      (co_await client.receive()).check();
    }
    if (saving_ == "announces") {
      bool may_save = false;
      const bh::Resource order =
          context_.subscribe("counter.save_now", [&](const bh_event*) { may_save = true; });
      context_.publish("counter.saving", {});
      while (!may_save) {
        (co_await context_.sleep(1)).check();
      }
    }
    co_return saving_ == "fails" ? bh::Result<bh::Value>(bh::Error{BH_ERROR_BUSY, "not now"})
                                 : bh::Value(count_);
  }

  // Tells the next client of its Unix socket the version.
  [[nodiscard]] bh::Task<> greet_unix() const {
    const bh::UnixConnection client = *co_await unix_listener_.accept();
    const std::string version = build_word(14);
    (co_await client.write(version)).check();
  }

  static bh::Methods<Counter> methods() {
    return {{"who", [](const Counter& self) { return self.context_.id(); }},
            {"service", [](Counter&, const bh::Call& call) { return std::string(call.service); }},
            {"count", [](const Counter& self) { return self.count_; }},
            {"sent", [](const Counter& self) { return self.sent_; }},
            {"streams", [](const Counter& self) { return self.streams_; }},
            {"port", [](const Counter& self) { return self.listener_.local_address().port; }},
            {"saving", [](Counter& self,
                          const bh::Call& call) { return self.saving_ = call.arguments.string(); }},
            {"give_up", [](const Counter& self) { self.context_.give_up({}); }},
            {"exit", [](Counter&) { std::_Exit(3); }},
            {"leak",
             [](Counter& self) {
               static_cast<void>(std::fopen(self.config_["file"].string().data(), "r"));
               return ++self.count_;
             }},
            {"block",
             [](Counter&, const bh::Call& call) {
               std::this_thread::sleep_for(std::chrono::milliseconds(number(call.arguments)));
               return true;
             }},
            {"log",
             [](const Counter& self, const bh::Call& call) {
               self.context_.log(BH_LOG_ERROR, std::string(call.arguments.string()));
               return true;
             }},
            {"subscribe",
             [](Counter& self, const bh::Call& call) {
               self.subscribe(std::string(call.arguments.string()));
               return true;
             }},
            {"who_after_event",
             [](Counter& self, const bh::Call& call) { self.awaits_event_ = call.request; }},
            {"subscribe_until_refused", &Counter::subscribe_until_refused},
            {"replace_until_refused", &Counter::replace_until_refused},
            {"add", &Counter::add},
            {"greet_unix", &Counter::greet_unix},
            {"forward", &Counter::forward},
            {"providers", &Counter::providers},
            {"numbers", &Counter::numbers},
            {"mixed", &Counter::mixed},
            {"echo", &Counter::echo},
            {"sum", &Counter::sum},
            {"tally", &Counter::tally},
            {"pass_on", &Counter::pass_on},
            {"refuse", &Counter::refuse},
            {"upload", &Counter::upload},
            {"outwait", &Counter::outwait},
            {"pipe", &Counter::pipe}};
  }

private:
  static std::uint32_t number(bh::View value) {
    return static_cast<std::uint32_t>(value.integer_or(0));
  }

  // Counts the events, and says of each what it was and how many were missed before it.
  void subscribe(const std::string& topic) {
    subscription_ = context_.subscribe(topic, [this](const bh_event* event) {
      const bh::View value(event->value);
      ++count_;
      context_.publish("counter.heard", bh::list({value, event->missed}));
      if (value.integer_or(0) == config_["exit_at"].integer_or(-1)) {
        std::_Exit(3);
      }
      if (const std::optional<bh::Request> request = std::exchange(awaits_event_, std::nullopt)) {
        context_.call("counter", "who", {}, [request = *request](const bh::Result<bh::View>& who) {
          who ? request.reply(*who) : request.fail(who.error());
        });
      }
    });
  }

  [[nodiscard]] std::int64_t subscribe_until_refused() const {
    const bh_context* const raw = context_.raw();
    const bh_event_fn ignore = [](void*, const bh_event*) {};
    std::int64_t count = 0;
    while (raw->subscribe(raw, "nothing", ignore, nullptr, nullptr) == BH_OK) {
      ++count;
    }
    return count;
  }

  // Each write has 60 MiB, and expects a version that the file lacks, so none reaches the disk.
  [[nodiscard]] bh::Task<std::int64_t> replace_until_refused(const bh::Call& call) const {
    const bh::Lock lock =
        *co_await bh::Locks(context_).acquire(std::string(call.arguments.string()));
    const auto& locks = context_.extension<bh_lock_ext>(BH_EXT_LOCK);
    const std::string bytes(60 << 20, 'x');
    const bh_file_version expected{{1}};
    const bh_done_fn ignore = [](void*, const bh_error*) {};
    std::int64_t count = 0;
    while (count < 6 && locks.replace(context_.raw(), lock.handle(), &expected, bytes.data(),
                                      static_cast<std::uint32_t>(bytes.size()), ignore, nullptr,
                                      nullptr) == BH_OK) {
      ++count;
    }
    co_return count;
  }

  bh::Task<> accept_clients() {
    while (true) {
      tasks_.start(serve_client(*co_await listener_.accept()));
    }
  }

  bh::Task<> listen_late() {
    (co_await context_.sleep(1)).check();
    listener_ = *co_await bh::Network(context_).listen("127.0.0.1", 0);
    tasks_.start(accept_clients());
  }

  bh::Task<> count_datagrams() {
    while (true) {
      (co_await datagrams_.receive()).check();
      ++count_;
    }
  }

  bh::Task<> serve_client(bh::TcpConnection client) {
    if (const auto asked = co_await client.read(); asked && !asked->empty()) {
      ++count_;
      static_cast<void>(co_await client.write("k"));
    }
  }

  bh::Task<std::int64_t> add(const bh::Call& call) {
    (co_await context_.sleep(number(call.arguments))).check();
    co_return ++count_;
  }

  [[nodiscard]] bh::Task<bh::Value> forward(const bh::Call& call) const {
    co_return co_await context_.call(std::string(call.arguments.string()), "who");
  }

  [[nodiscard]] bh::Task<bh::Value> providers() const {
    auto listed = bh::Providers(context_, "counter").list();
    co_return co_await listed;
  }

  // {count, size, then}: each item is its number, or a list of that and `size` bytes.
  bh::Task<std::string> numbers(const bh::Call& call) {
    const bh::Items items(call);
    ++streams_;
    const bh::ScopeExit ended(context_, [this] { --streams_; });
    const std::string padding(number(call.arguments["size"]), 'x');
    for (std::uint32_t index = 0; index < number(call.arguments["count"]); ++index, ++sent_) {
      bh::Value item = padding.empty() ? bh::Value(index) : bh::list({index, padding});
      (co_await items.send(std::move(item))).check();
    }
    if (call.arguments["then"].string() == "exit") {
      std::_Exit(3);
    }
    if (call.arguments["then"].string() == "fail") {
      co_return bh::Error{BH_ERROR_IO, "the disk broke"};
    }
    co_return call.arguments["then"].string() == "much" ? std::string(9 << 20, 'x') : "all sent";
  }

  [[nodiscard]] bh::Task<> mixed(const bh::Call& call) const {
    const bh::Items items(call);
    for (const char* const word : {"a", "b"}) {
      (co_await items.send(word)).check();
      context_.publish("counter.after", bh::Value(word));
    }
    call.request.reply();
    context_.publish("counter.after", bh::Value("reply"));
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a method of the table
  bh::Task<> echo(const bh::Call& call) {
    const bh::Items items(call);
    while (std::optional<bh::Value> item = *co_await items.next()) {
      (co_await items.send(std::move(*item))).check();
    }
  }

  // It begins to read after this many milliseconds.
  [[nodiscard]] bh::Task<std::int64_t> sum(const bh::Call& call) const {
    const bh::Items items(call);
    (co_await context_.sleep(number(call.arguments))).check();
    std::int64_t total = 0;
    while (const std::optional<bh::Value> item = *co_await items.next()) {
      total += item->integer_or(0);
    }
    co_return total;
  }

  // Counts its caller's items from 0, and never pauses.
  bh::Task<> tally(const bh::Call& call) {
    const bh::Items items(call);
    for (count_ = 0; *co_await items.next(); ++count_) {
    }
  }

  // It goes on using its request after it has answered, and after an event.
  void pass_on(const bh::Call& call) const {
    call.request.reply();
    context_.publish("counter.after", {});
    context_.call("sink", "first", bh::Value(42), [](const auto&) {});
    context_.call("sink", std::string(call.method), call.arguments, [](const auto&) {});
  }

  // Takes none of its caller's items. It sends one of its own, and fails a little later.
  [[nodiscard]] bh::Task<> refuse(const bh::Call& call) const {
    const bh::Items items(call);
    (co_await items.send("busy")).check();
    (co_await context_.sleep(20)).check();
    throw bh::Exception(BH_ERROR_IO, "the disk broke");
  }

  // Sends to `refuse` of a service for as long as it can, and gives the reason of that call.
  [[nodiscard]] bh::Task<std::string> upload(const bh::Call& call) const {
    const bh::ItemCall sink(context_, std::string(call.arguments.string()), "refuse", {},
                            BH_REQUEST_SENDS_ITEMS);
    while (co_await sink.send(1)) {
    }
    const bh::Result<bh::Value> reply = co_await sink.reply();
    co_return reply ? "no failure" : reply.error().reason;
  }

  // Calls `numbers` of a service with a timeout, and reads nothing for longer than that. Gives how
  // many items it then gets.
  [[nodiscard]] bh::Task<std::int64_t> outwait(const bh::Call& call) const {
    const std::uint32_t timeout_ms = number(call.arguments["timeout_ms"]);
    const bh::ItemCall source(context_, std::string(call.arguments["service"].string()), "numbers",
                              call.arguments, 0, timeout_ms);
    (co_await context_.sleep(timeout_ms + 20)).check();
    std::int64_t count = 0;
    for (auto item = co_await source.next(); item && *item; item = co_await source.next()) {
      ++count;
    }
    co_return count;
  }

  // Streams `numbers` of one service into `sum` of the same.
  [[nodiscard]] bh::Task<bh::Value> pipe(const bh::Call& call) const {
    const std::string service(call.arguments["service"].string());
    const bh::ItemCall source(context_, service, "numbers", call.arguments);
    const bh::ItemCall sink(context_, service, "sum", {}, BH_REQUEST_SENDS_ITEMS);
    while (std::optional<bh::Value> item = *co_await source.next()) {
      (co_await sink.send(std::move(*item))).check();
    }
    sink.finish();
    co_return co_await sink.reply();
  }

  bh::Context context_;
  bh::View config_;
  std::int64_t count_;
  std::int64_t sent_ = 0;
  std::int64_t streams_ = 0;
  std::string saving_;
  bh::Resource subscription_;
  std::optional<bh::Request> awaits_event_;
  bh::TcpListener listener_;
  bh::UnixListener unix_listener_;
  bh::DatagramSocket datagrams_;
  bh::Tasks tasks_{context_};
};

} // namespace

BH_PLUGIN_ENTRY(counter) {
  static const std::string version = build_word(14);
  static const bh::Manifest<Counter> manifest(
      {.id = fails_at("id") ? "other" : "counter",
       .version = version.c_str(),
       .provides = {{fails_at("service") ? "other" : "counter", 1, BH_SERVICE_TAKES_ITEMS}},
       .needs = {{fails_at("need") ? "absent" : nullptr}}});
  return manifest.raw();
}

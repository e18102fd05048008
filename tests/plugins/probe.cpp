// A plugin that does what its caller asks and tells what it saw, so that the same checks can run
// against it in the host and in a helper.
#include <bulkhead/bulkhead.hpp>
#include <bulkhead/ext/fs.h>
#include <bulkhead/ext/lock.h>
#include <bulkhead/ext/net.h>
#include <bulkhead/ext/quota.h>
#include <bulkhead/ext/spawn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <thread>
#include <vector>

#include "host_extension.h"

namespace {

// Its destructor is code of this library that runs when one of the runtime's threads ends.
thread_local std::string kept_by_thread;

class Probe {
public:
  Probe(bh::Context context, bh::View config) : context_(context), config_(config) {
    if (config["refuse"].bool_or(false)) {
      throw bh::Exception(BH_ERROR_CONFIG, "it refuses its config", "give it another");
    }
    add_talk();
    add_threads();
    add_resources();
    add_facilities();
    add_mischief();
  }
  ~Probe() {
    if (mined_) {
      std::abort();
    }
    context_.log(BH_LOG_INFO, "destroyed");
  }

  void start(bh::Request request) {
    if (config_["crash_if"].is(BH_STRING)) {
      if (std::FILE* const file = std::fopen(config_["crash_if"].raw()->as.string, "rb")) {
        std::fclose(file);
        return crash(config_["crash_in"].string(), request);
      }
    }
    if (config_["endless_job"].is(BH_STRING)) {
      run_endless_job();
      if (config_["endless_job"].string() == "awaited") {
        return;
      }
    }
    if (config_["child"].is(BH_STRING)) {
      return spawn_sleeper(std::string(config_["child"].string()), request);
    }
    context_.after(1, [request] { request.reply(); });
  }

  void stop(bh::Request request) {
    context_.call("mirror", "goodbye", {}, [request](const auto&) { request.reply(); });
  }

  void serve(const bh::Call& call) {
    const auto found = methods_.find(call.method);
    found != methods_.end() ? found->second(call) : call.fail_unknown_method();
  }

  void abandoned(bh_handle request) {
    const bool stale = !bh::Request(context_, request).reply();
    context_.publish("probe.abandoned", bh::Value(stale));
  }

private:
  using Call = const bh::Call&;

  static std::string text(Call call, const char* key) {
    return std::string(call.arguments[key].string());
  }
  static std::uint32_t number(Call call, const char* key) {
    return static_cast<std::uint32_t>(call.arguments[key].integer_or(0));
  }
  static auto passing_on(bh::Request request) {
    return [request](const bh::Result<bh::View>& result) {
      result ? request.reply(*result) : request.fail(result.error());
    };
  }
  auto keeping(bh::Request request) {
    return [this, request](bh::Result<bh::Resource> resource) {
      request.attempt([&] { request.reply(kept_.emplace_back(std::move(*resource)).handle()); });
    };
  }

  void crash(std::string_view where, bh::Request start) {
    if (where == "job") {
      context_.run([](bh_job*) { std::abort(); }, [](const auto&) {});
    } else if (where == "destroy") {
      mined_ = true;
      start.fail({BH_ERROR_IO, "it is half made"});
    } else {
      std::abort();
    }
  }

  void run_endless_job() {
    const auto job = [context = context_](bh_job* running) {
      context.log(BH_LOG_WARNING, "the job runs");
      while (context.extension<bh_work_ext>(BH_EXT_WORK).cancelled(running) == 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    };
    context_.run(job, [](const auto&) {});
  }

  void add_talk() {
    methods_["echo"] = [](Call call) { call.request.reply(call.arguments); };
    methods_["hang"] = [](Call) {};
    methods_["throw"] = [](Call) { throw std::runtime_error("out of range"); };
    methods_["fail"] = [](Call call) { call.request.fail({BH_ERROR_BUSY, "why", "how", true}); };
    methods_["describe"] = [this](Call call) {
      call.request.reply(bh::map({{"id", context_.id()},
                                  {"home", context_.home()},
                                  {"config", config_},

                                  {"caller", call.caller},
                                  {"timeout_ms", call.timeout_ms}}));
    };
    methods_["has"] = [this](Call call) {
      const bh_context* const raw = context_.raw();
      call.request.reply(raw->extension(raw, text(call, "id").c_str()) != nullptr);
    };
    methods_["relay"] = [this](Call call) {
      context_.call(text(call, "service"), text(call, "method"), call.arguments["arguments"],
                    passing_on(call.request));
    };
    methods_["relay_and_cancel"] = [this](Call call) {
      const bh_handle operation = context_.call("mirror", "hang", {}, passing_on(call.request));
      context_.call("mirror", "echo", {}, [=, this](const auto&) { context_.cancel(operation); });
    };
    methods_["forward_events"] = [this](Call call) {
      kept_.push_back(context_.subscribe(text(call, "topic"), [this](const bh_event* event) {
        context_.publish("probe.heard",
                         bh::list({event->topic, event->publisher, bh::View(event->value)}));
      }));
      call.request.reply();
    };
    methods_["monitor"] = [this](Call call) {
      const bh::Monitor monitor(context_);
      const std::string what = text(call, "what");
      const auto answer = [request = call.request](const auto& result) {
        result ? request.reply(*result) : request.fail(result.error());
      };
      if (what == "metrics") {
        monitor.metrics().then(answer);
      } else {
        (what == "verdict" ? monitor.verdict() : monitor.report()).then(answer);
      }
    };
    methods_["whisper"] = [this](Call call) {
      context_.log(BH_LOG_DEBUG, text(call, "text"));
      call.request.reply();
    };
    methods_["speak"] = [this](Call call) {
      context_.conceal(text(call, "secret"));
      context_.log(BH_LOG_WARNING, "the key is " + text(call, "secret"));
      context_.add_event("spoke", "it has spoken");
      context_.set_details(bh::map({{"summary", "talkative"}}));
      context_.set_degraded(bh::Error{BH_ERROR_IO, "hoarse"});
      call.request.reply();
    };
  }

  void add_threads() {
    methods_["wait"] = [this](Call call) {
      context_.after(number(call, "ms"), [this, request = call.request, at = context_.now_ns()] {
        request.reply((context_.now_ns() - at) / 1'000'000);
      });
    };
    methods_["job"] = [this](Call call) {
      const auto job = [raw = context_.raw()](bh_job*) {
        kept_by_thread.assign(100, 'x');
        return bh::Value(raw->status_name(raw->publish(raw, "probe.job", nullptr)));
      };
      context_.run(job, [request = call.request](const auto& status) { request.reply(*status); });
    };
    methods_["post"] = [this](Call call) {
      bh_poster* poster = nullptr;
      context_.extension<bh_work_ext>(BH_EXT_WORK).make_poster(context_.raw(), &poster);
      const bh_done_fn posted = [](void* user, const bh_error*) {
        std::unique_ptr<bh::Request>(static_cast<bh::Request*>(user))->reply("posted");
      };
      std::thread([&] { poster->post(poster, posted, new bh::Request(call.request)); }).join();
      poster->release(poster);
    };
  }

  void add_resources() {
    methods_["release"] = [this](Call call) {
      kept_.clear();
      call.request.reply();
    };
    methods_["lease"] = [this](Call call) {
      context_.begin(context_.extension<bh_quota_ext>(BH_EXT_QUOTA).lease, keeping(call.request),
                     number(call, "count"), 0U);
    };
    methods_["lock"] = [this](Call call) {
      const bh_lock_options once{sizeof once, 0, 0, 0};
      context_.begin(context_.extension<bh_lock_ext>(BH_EXT_LOCK).acquire, keeping(call.request),
                     text(call, "path").c_str(), &once);
    };
    methods_["append"] = [this](Call call) { append(call); };
    methods_["read_file"] = [this](Call call) {
      context_.begin(context_.extension<bh_fs_ext>(BH_EXT_FS).read_file, passing_on(call.request),
                     text(call, "path").c_str(), 1000U, 0U);
    };
    methods_["listen"] = [this](Call call) {
      const auto& net = context_.extension<bh_net_ext>(BH_EXT_NET);
      const auto listening = [this, &net, request = call.request](bh::Result<bh::Resource> made) {
        bh_address address{};
        net.local_address(context_.raw(), kept_.emplace_back(std::move(*made)).handle(), &address);
        request.reply(address.port);
      };
      context_.begin(net.listen, listening, "127.0.0.1", 0U, 0U);
    };
    methods_["spawn"] = [this](Call call) { spawn_sleeper(text(call, "program"), call.request); };
  }

  void add_facilities() {
    methods_["set_schema"] = [this](const bh::Call& call) {
      bh_method method{};
      method.size = sizeof method;
      method.name = bh_string_or(call.arguments["method"].raw(), nullptr);
      method.arguments = bh_string_or(call.arguments["schema"].raw(), nullptr);
      call.request.answer(bh::describe_service(context_, call.service.data(), {&method, 1}));
    };
    methods_["data"] = [this](Call call) {
      bh::Data(context_).directory().then(
          [request = call.request](const bh::Result<std::string>& path) { request.answer(path); });
    };
    methods_["reflect"] = [this](Call call) {
      context_.begin(context_.extension<mirror_ext>(MIRROR_EXT).reflect, passing_on(call.request),
                     call.arguments.raw());
    };
    methods_["call_in_job"] = [this](Call call) {
      const auto job = [poster = bh::Poster(context_), method = text(call, "method")](bh_job*) {
        return *poster.call("mirror", method, bh::Value("from a job"));
      };
      context_.run(job, [request = call.request](const auto& reply) { request.answer(reply); });
    };
    methods_["echo_udp"] = [this](Call call) { tasks_.start(echo_udp(call.request)); };
    methods_["greet_unix"] = [this](Call call) {
      tasks_.start(greet_unix(text(call, "path"), call.request));
    };
  }

  // Replies with its port.
  bh::Task<> echo_udp(bh::Request request) {
    const std::string host = "127.0.0.1";
    const bh::DatagramSocket socket = *co_await bh::Datagrams(context_).bind(host, 0);
    request.reply(socket.local_address().port);
    for (;;) {
      const bh::Datagram datagram = *co_await socket.receive();
      *co_await socket.send_to(datagram.sender, datagram.bytes);
    }
  }

  // Tells each client the id of its process.
  bh::Task<> greet_unix(std::string path, bh::Request request) {
    const bh::Result<bh::UnixListener> listener = co_await bh::UnixSockets(context_).listen(path);
    listener ? request.reply() : request.fail(listener.error());
    while (listener) {
      const bh::UnixConnection client = *co_await listener->accept();
      const std::string process = std::to_string(client.peer().process);
      *co_await client.write(process);
    }
  }

  void spawn_sleeper(const std::string& program, bh::Request request) {
    const auto& spawn = context_.extension<bh_spawn_ext>(BH_EXT_SPAWN);
    const char* const arguments[] = {program.c_str(), "sleep", nullptr};
    bh_spawn_options options{};
    options.size = sizeof options;
    options.arguments = arguments;
    const auto started = [this, &spawn, request](bh::Result<bh::Resource> child) {
      std::uint32_t id = 0;
      spawn.process_id(context_.raw(), kept_.emplace_back(std::move(*child)).handle(), &id);
      context_.set_details(bh::map({{"child", id}}));
      request.reply(id);
    };
    context_.begin(spawn.start, started, &options);
  }

  // Under the lock that it took last.
  void append(Call call) {
    const auto& locks = context_.extension<bh_lock_ext>(BH_EXT_LOCK);
    const auto read = [this, &locks, request = call.request,
                       more = text(call, "text")](const bh::Result<const bh_snapshot*>& file) {
      const std::string bytes = std::string(bh::View((*file)->content).bytes()) + more;
      const auto replaced = [request](const bh::Result<void>& done) {
        done ? request.reply() : request.fail(done.error());
      };
      context_.begin(locks.replace, replaced, kept_.back().handle(), (*file)->version, bytes.data(),
                     static_cast<std::uint32_t>(bytes.size()));
    };
    context_.begin(locks.read, read, text(call, "path").c_str(), 1000U);
  }

  void add_mischief() {
    methods_["give_up"] = [this](Call) { context_.give_up({BH_ERROR_IO, "the disk is gone"}); };
    methods_["block_beside_a_logging_job"] = [this](Call) {
      const auto job = [context = context_](bh_job*) {
        for (int round = 0; round < 6000; ++round) {
          context.log(BH_LOG_INFO, "the job still runs");
          std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
      };
      context_.run(job, [](const auto&) {});
      context_.after(50, [] { std::this_thread::sleep_for(std::chrono::minutes(1)); });
    };
    methods_["abort"] = [](Call) { std::abort(); };
    methods_["print"] = [](Call call) {
      std::puts(std::string(call.arguments.string_or("a line on stdout")).c_str());
      std::fflush(stdout);
      std::fputs("a line on stderr\n", stderr);
      call.request.reply();
    };
    // The long message keeps the host from seeing the secret concealed in its first reads.
    methods_["blurt"] = [this](Call call) {
      context_.log(BH_LOG_INFO, std::string(140'000, '.'));
      context_.conceal(text(call, "secret"));
      std::puts(("the key is " + text(call, "secret")).c_str());
      std::fflush(stdout);
      std::fclose(std::fopen(text(call, "then_create").c_str(), "wb"));
      call.request.reply();
    };
    methods_["allocate"] = [this](Call call) {
      hoard_.emplace_back(std::size_t{number(call, "mebibytes")} << 20U, 'x');
      call.request.reply();
    };
  }

  bh::Context context_;
  bh::View config_;
  std::map<std::string_view, std::function<void(Call)>> methods_;
  std::vector<bh::Resource> kept_;
  std::vector<std::string> hoard_;
  bool mined_ = false;
  bh::Tasks tasks_{context_};
};

} // namespace

BH_PLUGIN_ENTRY(probe) {
  static const bh::Manifest<Probe> manifest(
      {.id = "probe", .version = "2.5", .provides = {{"probe", 3}}, .descriptor_limit = 8});
  return manifest.raw();
}

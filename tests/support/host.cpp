#include "support/host.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "os/helper.hpp"
#include "runtime.hpp"
#include "support/files.hpp"
#include "value/json.hpp"
#include "yaml/yaml.hpp"

std::ostream& bh::operator<<(std::ostream& stream, const View& value) {
  return stream << bulkhead::write_json(value);
}

namespace bulkhead::test {
namespace {

// A manifest has no room for a pointer to its test, so the instance finds it by its runtime.
struct Registry {
  std::mutex mutex;
  std::vector<std::pair<const Runtime*, TestHostRecords*>> hosts;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

Runtime& runtime_of(bh::Context context) {
  return Runtime::of(Compartment::of(context.raw()));
}

} // namespace

class ScriptedPlugin {
public:
  ScriptedPlugin(bh::Context context, bh::View) : context_(context) {
    const std::lock_guard lock(registry().mutex);
    for (const auto& [runtime, records] : registry().hosts) {
      records_ = runtime == &runtime_of(context) ? records : records_;
    }
    const std::string& use = static_cast<Plugin&>(Compartment::of(context.raw())).settings().use;
    for (const auto& [id, script] : records_->scripts_) {
      script_ = id == use ? &script : script_;
    }
  }

  ~ScriptedPlugin() {
    records_->trace.push_back("destroy " + context_.id());
    if (script_->destroy) {
      script_->destroy(context_);
    }
  }

  void start(bh::Request request) { step("start ", script_->start, request); }
  void stop(bh::Request request) { step("stop ", script_->stop, request); }
  void serve(const bh::Call& call) {
    script_->serve ? script_->serve(context_, call) : call.fail_unknown_method();
  }
  void abandoned(bh_handle request) {
    if (script_->abandoned) {
      script_->abandoned(context_, request);
    }
  }

private:
  void step(const char* name, const decltype(Script::start)& action, bh::Request request) {
    records_->trace.push_back(name + context_.id());
    action ? action(context_, request) : static_cast<void>(request.reply());
  }

  bh::Context context_;
  TestHostRecords* records_ = nullptr;
  const Script* script_ = nullptr;
};

bh::Value yaml(std::string_view text) {
  return parse_yaml(text, "test.yaml")->value;
}

bh::Value plugin_entry(bh::View report, std::string_view id) {
  for (const bh::View plugin : report["plugins"].items()) {
    if (plugin["id"].string() == id) {
      return plugin;
    }
  }
  throw std::runtime_error("the report has no plugin " + std::string(id));
}

std::vector<bh::Value> events_of(bh::View report, std::string_view code) {
  std::vector<bh::Value> found;
  for (const bh::View event : report["events"].items()) {
    if (event["code"].string() == code) {
      found.emplace_back(event);
    }
  }
  return found;
}

std::string TestHostRecords::logged() const {
  const std::lock_guard lock(mutex_);
  return log_;
}

bh::HostOptions TestHostRecords::logging(bh::HostOptions options) {
  options.helper =
      options.helper.empty() ? built(std::string("abi/") + os::helper_name) : options.helper;
  if (!options.log) {
    options.log = [this](bh_log_level, const char* source, const char* message) {
      const std::lock_guard lock(mutex_);
      log_.append(source).append(": ").append(message).append("\n");
    };
  }
  return options;
}

TestHost::TestHost(bh::HostOptions options) : Host(logging(std::move(options))) {
  const Runtime* const runtime = &runtime_of(context());
  const std::lock_guard lock(registry().mutex);
  std::erase_if(registry().hosts, [&](const auto& entry) { return entry.first == runtime; });
  registry().hosts.emplace_back(runtime, this);
}

void TestHost::add(const bh::ManifestFields& fields, Script script) {
  scripts_.emplace_back(fields.id, std::move(script));
  const auto manifest = std::make_shared<bh::Manifest<ScriptedPlugin>>(fields);
  manifests_.push_back(manifest);
  add_plugin(manifest->raw());
}

bh_outcome TestHost::boot_yaml(std::string_view config, bh_phase until) {
  configure(yaml(config));
  return boot(until);
}

void TestHost::wait_for(const std::function<bool()>& finished) const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!finished()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("waited a minute in vain:\n" + report_text() + logged());
    }
    step(5);
  }
}

void TestHost::pass(std::uint32_t milliseconds) const {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
  wait_for([&] { return std::chrono::steady_clock::now() >= end; });
}

void TestHost::move_clock(std::uint32_t milliseconds) const {
  runtime_of(context()).shared().loop.timers().advance(milliseconds * ns_per_ms);
}

bh::Context TestHost::context_of(const std::string& id) const {
  for (const PluginNode* node : runtime_of(context()).supervisor().plugins()) {
    if (node->id() == id) {
      return node->context();
    }
  }
  throw std::runtime_error("the config has no plugin " + id);
}

} // namespace bulkhead::test

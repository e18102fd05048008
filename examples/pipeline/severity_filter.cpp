// Passes the lines that are severe enough to every provider of `output`. It goes no faster than the
// slowest of them. One that dies is left out, and gets a new stream when it is back.
#include <bulkhead/cpp/items.hpp>
#include <bulkhead/cpp/plugin.hpp>
#include <bulkhead/cpp/providers.hpp>

#include <map>

namespace {

BH_ENUM(Level, info, warning, error);

class SeverityFilter {
public:
  struct Config {
    Level least = Level::info;
    void fields(bh::Fields& field) { field.optional("least", least); }
  };

  SeverityFilter(bh::Context context, Config config)
      : context_(context), most_severity_(config.least == Level::error     ? 3
                                          : config.least == Level::warning ? 4
                                                                           : 6) {}

  bh::Task<> start() {
    const bh::Providers outputs(context_, "output");
    changes_ =
        outputs.follow([this](std::string_view id, bool up) { set_output(std::string(id), up); });
    const bh::Value present = *co_await outputs.list();
    for (const bh::View output : present.items()) {
      set_output(std::string(output["id"].string()), true);
    }
  }

  static bh::Methods<SeverityFilter> methods() { return {{"write", &SeverityFilter::write}}; }

private:
  void set_output(const std::string& id, bool up) {
    outputs_.erase(id);
    if (up) {
      outputs_[id] = std::make_shared<bh::ItemCall>(context_, "output@" + id, "write", bh::View(),
                                                    BH_REQUEST_SENDS_ITEMS);
    }
  }

  bh::Task<> write(const bh::Call& call) const {
    const bh::Items lines(call);
    while (const std::optional<bh::Value> line = *co_await lines.next()) {
      if ((*line)["severity"].integer_or(0) > most_severity_) {
        continue;
      }
      const auto outputs = outputs_; // they may change while a `send` waits
      for (const auto& [id, output] : outputs) {
        static_cast<void>(co_await output->send((*line)["text"]));
      }
    }
  }

  bh::Context context_;
  std::int64_t most_severity_; // in syslog, the lower is the more severe
  std::map<std::string, std::shared_ptr<bh::ItemCall>> outputs_;
  bh::Resource changes_;
};

} // namespace

BH_PLUGIN_ENTRY(severity_filter) {
  static const bh::Manifest<SeverityFilter> manifest(
      {.id = "severity-filter",
       .version = "1.0.0",
       .provides = {{"lines", 1, BH_SERVICE_TAKES_ITEMS}},
       .needs = {{"output"}}});
  return manifest.raw();
}

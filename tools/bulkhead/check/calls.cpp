#include "calls.hpp"

#include <bulkhead/cpp/lending.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "samples.hpp"

namespace bulkhead::cli {
namespace {

// A stream may have no end, or be silent for a long time.
constexpr std::size_t most_checked_items = 16;
constexpr std::uint32_t parts_of_the_timeout = 20;

// The arguments of one call, with a small file in the host's home for each placeholder. A schema
// does not say what a method does with a file, so each is lent for reading and writing.
class SampleFiles {
public:
  explicit SampleFiles(const bh::Host& host) : host_(host) {}

  // The result is valid while this exists.
  bh::Value fill_in(bh::View sample) {
    if (sample.file() != nullptr) {
      return make_file();
    }
    bh::Value copy = sample.is(BH_LIST)  ? bh::list()
                     : sample.is(BH_MAP) ? bh::map()
                                         : bh::Value(sample);
    for (const bh::View item : sample.items()) {
      copy.push(fill_in(item));
    }
    for (const bh_member& member : sample.members()) {
      copy.add(bh::View(member.key).string(), fill_in(member.value));
    }
    return copy;
  }

private:
  bh::Value make_file() {
    const std::string path = fmt::format("{}/sample-{}", host_.context().home(), files_.size());
    const bh::File& file = files_.emplace_back(*host_.wait(
        bh::Files(host_.context())
            .open(path, BH_OPEN_READ | BH_OPEN_WRITE | BH_OPEN_CREATE | BH_OPEN_TRUNCATE)));
    host_.wait(file.write(0, "sample\n")).check();
    return bh::Lending(host_.context()).lend(file, BH_LEND_READ | BH_LEND_WRITE);
  }

  const bh::Host& host_;
  std::vector<bh::File> files_;
};

void check_against(const CheckedPlugin& checked, const CheckCall& call, const char* schema,
                   const char* name, bh::View value) {
  if (const bh::Result<> fits = bh::Host::check_schema(call.described[schema], value, name);
      !fits) {
    checked.fault("wrong_reply", fmt::format("{}.{} does not keep to its schema: {}", call.service,
                                             call.method, fits.error().reason));
  }
}

bh::Task<bh::Value> make_item_call(bh::Context context, const CheckedPlugin& checked,
                                   const CheckCall& call, std::vector<bh::Value>& yielded) {
  const bh::View takes = call.described["takes"];
  const bool yields = !call.described["yields"].is_null();
  const bh::ItemCall stream(context, call.service, call.method, call.arguments,
                            takes.is_null() ? 0 : BH_REQUEST_SENDS_ITEMS,
                            checked.timeout_ms / (yields ? parts_of_the_timeout : 1));
  if (!takes.is_null()) {
    for (const bh::Value& item : samples_of(takes)) {
      static_cast<void>(co_await stream.send(item)); // the reply tells of a failure
    }
    stream.finish();
  }
  while (yielded.size() < most_checked_items) {
    std::optional<bh::Value> item = *co_await stream.next();
    if (!item) {
      co_return co_await stream.reply();
    }
    yielded.push_back(std::move(*item));
  }
  co_return bh::Error{BH_ERROR_CANCELLED, "enough items were seen"};
}

bh::View described_method(bh::View service, bh::View name) {
  for (const bh::View method : service["methods"].items()) {
    if (method["name"] == name) {
      return method;
    }
  }
  return {};
}

// The runtime would refuse arguments that do not fit, and no code of the plugin's would be tried.
void add_given_call(const std::string& service, bh::View call, bh::View method, CheckCalls& plan) {
  const std::string name(call["method"].string());
  const bh::View given = call["arguments"];
  const auto fits = [&](bh::View value) {
    return bh::Host::check_schema(method["arguments"], value, "arguments");
  };
  const bh::Result<> verdict = given.is_null() && fits(bh::map()) ? bh::Result<>() : fits(given);
  std::vector<bh::Value> arguments{given};
  if (!verdict) {
    arguments = given.is_null() ? samples_of(method["arguments"]) : std::vector<bh::Value>();
  }
  if (arguments.empty()) {
    plan.left_out.push_back(fmt::format("{}.{}: what --call gives does not fit: {}", service, name,
                                        verdict.error().reason));
  }
  for (bh::Value& each : arguments) {
    plan.calls.push_back({service, name, std::move(each), method});
  }
}

void add_derived_calls(const CheckedPlugin& checked, const std::string& service, bh::View method,
                       bool may_make_up, CheckCalls& plan) {
  const std::string name(method["name"].string());
  const auto is_given = [&](bh::View call) { return call["method"].string() == name; };
  if (std::ranges::any_of(checked.calls.items(), is_given)) {
    return;
  }
  const auto leave_out = [&](const char* why) {
    plan.left_out.push_back(fmt::format("{}.{}: {}", service, name, why));
  };
  if (std::ranges::count(checked.skipped_methods, name) != 0) {
    return leave_out("it was skipped");
  }
  if (!may_make_up) {
    return leave_out("the plugin is not confined here; use --call, or --call-all if you trust it");
  }
  if (method["arguments"].is_null()) {
    return leave_out("its arguments are not described; describe them, or use --call");
  }
  std::vector<bh::Value> samples = samples_of(method["arguments"]);
  if (samples.empty()) {
    return leave_out("no arguments were found that fit; give its schema `examples`, or use --call");
  }
  for (bh::Value& arguments : samples) {
    plan.calls.push_back({service, name, std::move(arguments), method});
  }
}

} // namespace

CheckCalls plan_calls(const CheckedPlugin& checked, bh::View description, bool may_make_up) {
  CheckCalls plan;
  for (const bh::View offer : description["provides"].items()) {
    const std::string service(offer["service"].string());
    for (const bh::View call : checked.calls.items()) {
      add_given_call(service, call, described_method(offer, call["method"]), plan);
    }
    for (const bh::View method : offer["methods"].items()) {
      add_derived_calls(checked, service, method, may_make_up, plan);
    }
    if (may_make_up) {
      plan.calls.push_back({service, "no-such-method", {}, {}});
    }
  }
  return plan;
}

CheckAnswer make_call(const bh::Host& host, const CheckedPlugin& checked,
                      const CheckCall& planned) {
  SampleFiles files(host);
  const CheckCall call{planned.service, planned.method, files.fill_in(planned.arguments),
                       planned.described};
  if (call.described["yields"].is_null() && call.described["takes"].is_null()) {
    return {{}, host.call(call.service, call.method, call.arguments, checked.timeout_ms)};
  }
  std::vector<bh::Value> items;
  bh::Result<bh::Value> reply = host.wait(make_item_call(host.context(), checked, call, items));
  return {std::move(items), std::move(reply)};
}

void check_answer(const CheckedPlugin& checked, const CheckCall& call, const CheckAnswer& whole) {
  for (const bh::Value& item : whole.items) {
    check_against(checked, call, "yields", "item", item);
  }
  const bh::Result<bh::Value>& answer = whole.reply;
  if (answer) {
    check_against(checked, call, "reply", "reply", *answer);
  } else if (answer.status() == BH_ERROR_UNSUPPORTED && !call.described.is_null()) {
    checked.fault("missing_method", fmt::format("{}.{} is described, but is not served: {}",
                                                call.service, call.method, answer.error().reason));
  }
}

} // namespace bulkhead::cli

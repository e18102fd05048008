#include "service_status.hpp"

#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "frame/output.hpp"
#include "text/headline.hpp"

namespace bulkhead::cli {
namespace {

// A status takes a whole report, so changes are gathered. What could not be sent is tried again.
constexpr std::uint32_t news_interval_ms = 250;

} // namespace

ServiceStatus::ServiceStatus(const bh::Host& host, os::ServiceManager manager)
    : host_(host), manager_(std::move(manager)) {}

void ServiceStatus::booted() {
  if (!manager_.notify) {
    return;
  }
  if (!runs()) {
    send(status_line());
    return;
  }
  const bh::Context context = host_.context();
  changes_ = context.subscribe(BH_TOPIC_PLUGIN, [this](const bh_event*) { status_is_due_ = true; });
  news_timer_ = context.every(news_interval_ms, [this] { send_news(); });
  if (manager_.watchdog_ms != 0) {
    watchdog_timer_ =
        context.every(std::max(manager_.watchdog_ms / 3, 1U), [this] { send("WATCHDOG=1"); });
  }
  told_ = Told::ready;
  ready_is_due_ = true;
  send_news();
}

void ServiceStatus::reloading() {
  if (told_ == Told::ready) {
    using namespace std::chrono;
    // systemd compares it with when it sent SIGHUP. The steady clock is CLOCK_MONOTONIC.
    send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}",
                     duration_cast<microseconds>(steady_clock::now().time_since_epoch()).count()));
  }
}

void ServiceStatus::reloaded() {
  ready_is_due_ = true;
  send_news();
}

void ServiceStatus::stopping() {
  if (Told before = Told::ready; told_.compare_exchange_strong(before, Told::stopping)) {
    static_cast<void>(manager_.notify("STOPPING=1"));
  }
}

bool ServiceStatus::runs() const {
  return host_.outcome() != BH_OUTCOME_FAILED && host_.phase() < BH_PHASE_STOPPING;
}

std::string ServiceStatus::status_line() const {
  const bh::Value report = host_.report();
  return "STATUS=" + headline(bh::ReportView(report));
}

void ServiceStatus::send_news() {
  if (told_ != Told::ready) {
    return;
  }
  if (!runs()) {
    stopping();
    send(status_line());
  } else if ((ready_is_due_ || status_is_due_) &&
             send((ready_is_due_ ? "READY=1\n" : "") + status_line())) {
    ready_is_due_ = status_is_due_ = false;
  }
}

// False if it is worth another try.
bool ServiceStatus::send(const std::string& state) {
  const bh::Result<void> sent = manager_.notify(state);
  if (!sent && !std::exchange(failure_was_logged_, true)) {
    print_error(sent.error());
  }
  return sent || !sent.error().retryable;
}

} // namespace bulkhead::cli

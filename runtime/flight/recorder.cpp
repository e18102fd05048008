#include "flight/recorder.hpp"

#include <bulkhead/service.h>
#include <fmt/format.h>

#include "flight/backtrace.hpp"
#include "os/census.hpp"
#include "os/fault_notes.hpp"
#include "os/raw_file.hpp"
#include "text/printable.hpp"

namespace bulkhead {
namespace {

std::string_view bytes_of(const FlightRecord& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

} // namespace

FlightRecorder::FlightRecorder(std::function<bool()> is_loop_thread, HideSecrets hide_secrets)
    : is_loop_thread_(std::move(is_loop_thread)), hide_secrets_(std::move(hide_secrets)),
      record_(std::make_shared<FlightRecord>()) {}

Result<> FlightRecorder::store_at(const std::string& path) {
  using namespace std::chrono;
  FlightRecord first{};
  os::note_text(first.format, FlightRecord::present_format);
  os::note_text(first.machine_run, os::machine_run());
  first.began_at_ms = duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
  first.process = os::process_id();
  const Result<os::raw::RawFile> file = os::raw::RawFile::create(path);
  if (Result<> written = file ? file->write(bytes_of(first)) : file.error(); !written) {
    return written;
  }
  path_ = path;
  // A job of the host's own may be running already, with a slot in the present record.
  const std::shared_ptr<void> mapped = has_jobs() ? nullptr : file->map_shared(sizeof first);
  if (mapped) {
    record_ = std::static_pointer_cast<FlightRecord>(mapped);
    record_->is_mapped = 1;
  } else {
    std::memcpy(record_.get(), &first, offsetof(FlightRecord, callback));
  }
  return {};
}

bool FlightRecorder::has_jobs() const {
  return std::ranges::any_of(job_threads_,
                             [](const auto& thread) { return thread.load() != std::thread::id(); });
}

void FlightRecorder::install_fault_handler() {
  handler_ = os::FaultHandler::install(record_->fault, *this, os::FaultHandler::Owner::host);
  record_->has_handler = handler_ ? 1 : 0;
  save_if_unmapped();
}

void FlightRecorder::end() {
  handler_.reset();
  if (record_->is_mapped != 0 && !has_jobs()) {
    record_ = std::make_shared<FlightRecord>(); // Windows cannot remove a file that is mapped
  }
}

FlightRecorder::JobScope::JobScope(FlightRecorder& recorder, std::string_view plugin)
    : recorder_(recorder) {
  os::FaultHandler::prepare_thread();
  for (; slot_ < job_slots; ++slot_) {
    std::thread::id none;
    if (recorder.job_threads_.at(slot_).compare_exchange_strong(none, std::this_thread::get_id())) {
      recorder.record_->jobs[slot_].set(plugin);
      break;
    }
  }
}

FlightRecorder::JobScope::~JobScope() {
  if (slot_ < job_slots) {
    recorder_.record_->jobs[slot_].size = 0;
    recorder_.job_threads_.at(slot_) = std::thread::id();
  }
}

void FlightRecorder::fault_began() {
  using Thread = FlightRecord::FaultThread;
  Thread thread = is_loop_thread_() ? Thread::loop : Thread::other;
  record_->fault_plugin.set(thread == Thread::loop ? record_->callback.get() : "");
  for (std::size_t slot = 0; slot < job_slots; ++slot) {
    if (job_threads_.at(slot).load() == std::this_thread::get_id()) {
      thread = Thread::job;
      record_->fault_plugin.set(record_->jobs[slot].get());
    }
  }
  record_->fault_thread = thread;
  save_if_unmapped();
}

void FlightRecorder::note_message(std::string_view text, std::span<char> to) {
  const std::string_view author = record_->fault_plugin.get();
  hide_secrets_(author, author.empty() || author == BH_HOST_ID, text, to);
}

// The frames decide who is blamed, so no plugin's own secrets apply.
void FlightRecorder::note_path(std::string_view text, std::span<char> to) {
  hide_secrets_({}, false, text, to);
}

void FlightRecorder::fault_survived() {
  record_->fault_thread = FlightRecord::FaultThread::no_fault;
  save_if_unmapped();
}

void FlightRecorder::save_if_unmapped() const {
  if (record_->is_mapped == 0 && !path_.empty()) {
    os::raw::overwrite(path_, bytes_of(*record_));
  }
}

void FlightRecorder::last_words() {
  const os::Fault& fault = record_->fault;
  const std::string_view plugin = fault.sent == 0 ? record_->fault_plugin.get() : "";
  std::string text = fmt::format("bulkhead: dying of {}{}{}\n", recorded_text(fault.name),
                                 plugin.empty() ? "" : " in ", printable_line(plugin));
  if (const std::string_view words = recorded_text(fault.message); !words.empty()) {
    text +=
        "  last words: " + printable_line(words.substr(0, words.find_last_not_of('\n') + 1)) + "\n";
  }
  for (const std::string& frame : describe_frames(frames_of(fault), record_->began_at_ms)) {
    text += "  at " + printable_line(frame) + "\n";
  }
  os::write_to_stderr(text);
}

} // namespace bulkhead

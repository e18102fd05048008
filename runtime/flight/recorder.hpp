// Keeps the flight record up to date. A callback costs it a few stores, and no system call.
#pragma once

#include <array>
#include <functional>
#include <thread>

#include "base/result.hpp"
#include "flight/record.hpp"

namespace bulkhead {

class FlightRecorder : os::FaultObserver, Pinned {
public:
  // As Secrets::hide_in_fault. The process that explains a death does not know this one's secrets,
  // so none may reach the record.
  using HideSecrets = std::function<void(std::string_view author, bool of_all,
                                         std::string_view text, std::span<char> to)>;

  // Both are called by the fault handler.
  FlightRecorder(std::function<bool()> is_loop_thread, HideSecrets hide_secrets);

  // These two come before any plugin's code runs, in this order. Without the first, the record
  // stays in memory.
  Result<> store_at(const std::string& path);
  void install_fault_handler();

  // The host has stopped in order. The file stays, for the caller to remove.
  void end();

  // [loop thread]
  void set_callback(std::string_view plugin) { record_->callback.set(plugin); }
  void clear_callback() { record_->callback.size = 0; }

  // Exists on a job's thread while that runs a plugin's code.
  class JobScope : Pinned {
  public:
    JobScope(FlightRecorder& recorder, std::string_view plugin);
    ~JobScope();

  private:
    FlightRecorder& recorder_;
    std::size_t slot_ = 0;
  };

private:
  static constexpr std::size_t job_slots = std::extent_v<decltype(FlightRecord::jobs)>;

  void fault_began() override;
  void fault_recorded() override { save_if_unmapped(); }
  void note_message(std::string_view text, std::span<char> to) override;
  void note_path(std::string_view text, std::span<char> to) override;
  void fault_survived() override;
  void last_words() override;
  void save_if_unmapped() const;
  [[nodiscard]] bool has_jobs() const;

  std::function<bool()> is_loop_thread_;
  HideSecrets hide_secrets_;
  std::shared_ptr<FlightRecord> record_;
  std::string path_;
  std::array<std::atomic<std::thread::id>, job_slots> job_threads_{};
  std::unique_ptr<os::FaultHandler> handler_; // last, since it uses all the rest
};

} // namespace bulkhead

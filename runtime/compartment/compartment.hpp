// A compartment: all that one plugin, or the host, has of the runtime. It outlives the plugin's
// instances, so that a context which is used too late still gets an answer.
#pragma once

#include <bulkhead/context.h>

#include <functional>
#include <memory>
#include <string>
#include <typeinfo>

#include "compartment/shared_parts.hpp"
#include "compartment/usage.hpp"

namespace bulkhead {

// What a plugin says about itself.
struct SelfReport {
  Value details = bh::map();
  std::optional<Error> degraded;
  bool loading = false;
};

Result<void> check_details(View details);

// A plugin's use of the loop in the present period of the SaturationMonitor.
struct RecentLoopUse {
  std::uint64_t period_began_ns = 0;
  std::uint64_t ns = 0;
  SenderId main_sender = no_sender; // by the majority vote of Boyer and Moore
  std::uint64_t main_sender_lead_ns = 0;
};

// How a compartment tells the supervisor's side what its instance does. No function here may end
// the instance before it returns.
class InstanceObserver {
public:
  virtual void gave_up(Error error) = 0;
  virtual void self_report_changed() = 0;

  // Around each callback, while the compartment's `crash_guarded` is set.
  virtual void entering_guarded_callback() = 0;
  virtual void left_guarded_callback() = 0;

  // A job with the plugin's own code has been begun (1), or has completed (-1).
  virtual void count_jobs(int change) = 0;

  // The watchdog or the audit has found that it harms the host. `what` follows "it".
  virtual void harm_detected(std::string_view what) = 0;

  // The teardown has failed the requests that it had not answered, and cancelled its operations.
  virtual void teardown_began() = 0;

  // The level that is now in force for it. An isolated plugin's helper must know.
  virtual void log_level_changed(bh_log_level level) = 0;

protected:
  ~InstanceObserver() = default;
};

// While one exists, the compartment's teardown does not finish. [loop thread]
class TeardownBlocker {
public:
  TeardownBlocker() = default;
  explicit TeardownBlocker(Compartment& compartment);
  TeardownBlocker(TeardownBlocker&& other) noexcept
      : compartment_(std::exchange(other.compartment_, nullptr)) {}
  TeardownBlocker& operator=(TeardownBlocker other) noexcept {
    std::swap(compartment_, other.compartment_);
    return *this;
  }
  ~TeardownBlocker();

private:
  Compartment* compartment_ = nullptr;
};

class Compartment : protected Task {
public:
  Compartment(SharedParts& shared, std::string id, InstanceObserver* observer = nullptr);
  virtual ~Compartment();

  static Compartment& of(const bh_context* context) {
    return *reinterpret_cast<const Context*>(context)->compartment;
  }

  [[nodiscard]] const bh_context* context() const { return &context_.table; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] SharedParts& shared() const { return shared_; }
  [[nodiscard]] Loop& loop() const { return shared_.loop; }
  [[nodiscard]] Log& log() const { return shared_.log; }
  [[nodiscard]] Journal& journal() const { return shared_.journal; }
  [[nodiscard]] InjectedFailures& injected_failures() const { return shared_.injected_failures; }
  [[nodiscard]] bool is_host() const { return observer_ == nullptr; }

  [[nodiscard]] SenderId number() const { return queue.owner(); }

  RunQueue queue;
  Quota quota;
  SelfReport self_report;
  RecentLoopUse recent_loop_use;
  Usage usage;
  std::optional<Value> inherited_state; // during a start that is part of an upgrade

  // Every task that calls the plugin's code goes here, so that its time is charged to the plugin.
  void defer(Task& task, SenderId sender = no_sender) { queue.push(task, sender); }

  // Gives it a level of its own, or with 0 the host's. A helper filters by the level that it was
  // last told, so after Log::set_level call this for each plugin that has none of its own.
  void set_log_level(bh_log_level level);

  // ---- Life ----

  // Makes it ready for a new instance.
  void open();

  // Refuses new work, cancels operations, waits for them, releases resources, then calls `closed`.
  // While `needs_grace` is true, that waits for up to `grace_ms` first.
  void close(std::function<void()> closed, std::uint32_t grace_ms);

  // Whether new work is accepted, and if not, why.
  [[nodiscard]] bool is_open() const { return state_ == State::open; }
  [[nodiscard]] Result<void> admit() const {
    return is_open() && handle_count_ < max_handles ? Result<void>() : refusal();
  }

  // Differs from one instance to the next.
  [[nodiscard]] std::uint32_t instance() const { return instance_; }

  TeardownBlocker block_teardown() { return TeardownBlocker(*this); }

  // ---- Handles ----

  // Makes an operation, calls its `start`, and stores its handle if `handle` is not null.
  template <class Op, class... Arguments>
  Result<void> begin(bh_handle* handle, Arguments&&... arguments) {
    if (Result<void> admitted = admit(); !admitted) {
      return admitted;
    }
    auto made = std::make_unique<Op>(*this, std::forward<Arguments>(arguments)...);
    add(*made, handle);
    Op& operation = *made.release();
    try {
      if (const auto failure = is_host() ? std::nullopt : injected_failures().take()) {
        operation.finish(*failure);
      } else {
        operation.start();
      }
    } catch (...) {
      operation.finish(bh::current_error());
    }
    return {};
  }

  // Also while it closes: an operation that could not be cancelled may still yield a resource.
  bh_handle adopt(std::unique_ptr<Resource> resource);
  void release(Resource& resource);

  void add(HandleObject& object, bh_handle* handle = nullptr);
  void remove(HandleObject& object);

  // Null if the handle is stale, another's, or not of this type.
  template <class Type> [[nodiscard]] Type* find(bh_handle handle) const {
    HandleObject* const object = shared_.handles.find(handle);
    if (object == nullptr || object->owner_ != this || object->kind_ != Type::kind) {
      return nullptr;
    }
    if constexpr (std::is_same_v<Type, Request> || std::is_same_v<Type, Operation>) {
      return static_cast<Type*>(object);
    } else if constexpr (std::is_final_v<Type>) {
      // Each item of a stream comes through here, and this is far cheaper than a dynamic_cast.
      return typeid(*object) == typeid(Type) ? static_cast<Type*>(object) : nullptr;
    } else {
      return dynamic_cast<Type*>(object);
    }
  }

  static Error stale() { return {BH_ERROR_STALE, "the handle has ended, or is of another kind"}; }

  // Each with a `const HandleObject&`.
  template <class Visit> void for_each(HandleObject::Kind kind, Visit visit) const {
    objects_of(kind).for_each(visit);
  }

  [[nodiscard]] bool has_operations() const {
    return !objects_of(HandleObject::Kind::operation).empty();
  }

  [[nodiscard]] std::uint32_t count_operations() const {
    std::uint32_t count = 0;
    objects_of(HandleObject::Kind::operation).for_each([&](const HandleObject&) { ++count; });
    return count;
  }

  // ---- The plugin's code ----

  // Every callback goes through here. An exception from it fails the plugin.
  template <class Callback> void enter(Callback callback) {
    const CallbackScope scope(shared_.callbacks, *this, id_);
    const bool was_guarded = crash_guarded;
    try {
      if (was_guarded) {
        observer_->entering_guarded_callback();
      }
      callback();
    } catch (...) {
      give_up(bh::current_error());
    }
    if (was_guarded) {
      observer_->left_guarded_callback();
    }
    if (is_audited_closely) [[unlikely]] {
      shared_.audit.sample(*this);
    }
  }

  // As in ext/report.h.
  Result<void> conceal(std::string_view secret);

  void give_up(Error error);
  void self_report_changed();
  [[nodiscard]] InstanceObserver* observer() const { return observer_; } // null for the host

  // ---- For the parts of the runtime that keep something per plugin ----

  // The one Part of this compartment, made from `*this` on first use and kept for good.
  template <class Part> Part& part() {
    static const char key = 0;
    for (const auto& [its_key, found] : parts_) {
      if (its_key == &key) {
        return *static_cast<Part*>(found.get());
      }
    }
    auto made = std::make_shared<Part>(*this);
    parts_.emplace_back(&key, made);
    return *made;
  }

  bool crash_guarded = false;      // a crash in a callback is to be remembered for the next boot
  bool code_is_in_host = false;    // a plugin's, and not in a helper: the audit may blame it
  bool is_audited_closely = false; // a leak is looked for as it runs, and not only each second
  bool keeps_credentials = false;  // what it conceals is hidden everywhere, as the host's is
  std::uint32_t max_handles = BH_MAX_HANDLES;
  std::uint32_t max_jobs = 4;
  std::uint32_t max_children = 16;

protected:
  // Whether something that it has sent is still on its way. Call `end_grace` once nothing is.
  [[nodiscard]] virtual bool needs_grace() const { return false; }
  void end_grace() {
    if (state_ == State::cancelling) {
      defer(*this);
    }
  }

private:
  friend class Resource;
  friend class TeardownBlocker;
  enum class State : std::uint8_t { open, cancelling, waiting, closed };
  struct Context {
    bh_context table;
    Compartment* compartment;
  };

  [[nodiscard]] const List<HandleObject>& objects_of(HandleObject::Kind kind) const {
    return objects_[static_cast<std::size_t>(kind)];
  }
  void unblock_teardown();
  [[nodiscard]] Error refusal() const;
  void cancel_all();
  void run() override;
  void tear_down();

  SharedParts& shared_;
  InstanceObserver* observer_;
  std::string id_;
  Context context_;
  State state_ = State::closed;
  std::uint32_t instance_ = 0;
  std::uint32_t handle_count_ = 0;
  std::uint32_t teardown_blockers_ = 0;
  Timer grace_{loop().timers(), [this] { defer(*this); }};
  std::array<List<HandleObject>, 3> objects_;
  std::function<void()> closed_;
  std::vector<std::pair<const void*, std::shared_ptr<void>>> parts_;
};

inline TeardownBlocker::TeardownBlocker(Compartment& compartment) : compartment_(&compartment) {
  ++compartment.teardown_blockers_;
}

inline TeardownBlocker::~TeardownBlocker() {
  if (compartment_ != nullptr) {
    compartment_->unblock_teardown();
  }
}

} // namespace bulkhead

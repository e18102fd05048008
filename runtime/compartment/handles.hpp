// The three things that a plugin holds behind a handle: operations, resources and requests.
#pragma once

#include <optional>
#include <vector>

#include "base/list.hpp"
#include "base/result.hpp"
#include "loop/loop.hpp"

namespace bulkhead {

class Compartment;

class HandleObject : public Link<HandleObject> {
public:
  enum class Kind : std::uint8_t { operation, resource, request };

  virtual ~HandleObject() = default;

  [[nodiscard]] Compartment& owner() const { return *owner_; }

  // BH_NO_HANDLE once it has ended.
  [[nodiscard]] bh_handle handle() const { return handle_; }

protected:
  HandleObject(Kind kind, Compartment* owner) : owner_(owner), kind_(kind) {}

private:
  friend class Compartment;
  Compartment* owner_;
  bh_handle handle_ = BH_NO_HANDLE;
  Kind kind_;
};

// Completes exactly once, from the loop. Make one with Compartment::begin.
class Operation : public HandleObject, public Task {
public:
  static constexpr Kind kind = Kind::operation;

  // Queues the completion, behind whatever else has come from `sender`. Only the first call counts.
  void finish(Result<void> result = {}, SenderId sender = no_sender);
  [[nodiscard]] bool finished() const { return finished_; }

  // The owner has cancelled, or is ending. It must lead to `finish`, now or later. Not called once
  // the operation has finished, but possibly more than once before.
  virtual void cancel() { finish(cancelled()); }

  static Error cancelled() { return {BH_ERROR_CANCELLED, "the operation was cancelled"}; }

protected:
  explicit Operation(Compartment* owner) : HandleObject(kind, owner) {}
  explicit Operation(Compartment& owner) : Operation(&owner) {}

  // Calls the plugin's `done`. The operation's handle is stale by then.
  virtual void deliver(const bh_error* error) = 0;

  // Follows `deliver`.
  virtual void dispose() { delete this; }

  void run() override;

private:
  std::optional<Error> error_;
  bool finished_ = false;
};

// Lasts until its owner releases it or ends. Give it to Compartment::adopt.
class Resource : public HandleObject, public Task {
public:
  static constexpr Kind kind = Kind::resource;

  // The descriptor or HANDLE, if it has one that a child may be given.
  [[nodiscard]] virtual std::intptr_t native() const { return -1; }

protected:
  explicit Resource(Compartment& owner) : HandleObject(kind, &owner) {}

  // Cancel its operations, make no more callbacks, and give back what it holds. The destructor runs
  // a little later, since a resource may be released from its own callback. If giving back takes
  // longer still, keep a TeardownBlocker until it is done.
  virtual void on_release() {}

private:
  friend class Compartment;
  void run() final;
};

// An operation that yields a resource.
class Acquisition : public Operation {
public:
  // Gives the resource to the owner, and finishes.
  void yield(std::unique_ptr<Resource> resource);

protected:
  Acquisition(Compartment& owner, bh_resource_fn done, void* user)
      : Operation(owner), done_(done), user_(user) {}

private:
  void deliver(const bh_error* error) final { done_(user_, error, resource_); }

  bh_resource_fn done_;
  void* user_;
  bh_handle resource_ = BH_NO_HANDLE;
};

// Something that a plugin has to answer.
class Request : public HandleObject {
public:
  static constexpr Kind kind = Kind::request;

  // The handle is stale by now. `value` is not checked yet.
  virtual void answer(Result<View> value) = 0;

protected:
  Request() : HandleObject(kind, nullptr) {}
};

// All handles of a runtime. A handle is an index and the generation of its slot.
class HandleTable : Pinned {
public:
  // Another runtime's handles should not fit by accident.
  explicit HandleTable(std::uint32_t first_generation)
      : first_generation_(first_generation % generations) {}

  bh_handle add(HandleObject& object) {
    if (free_ == 0) {
      slots_.push_back({nullptr, first_generation_, 0});
      free_ = static_cast<std::uint32_t>(slots_.size());
    }
    const std::uint32_t number = free_;
    Slot& slot = slots_[number - 1];
    free_ = slot.next_free;
    slot.object = &object;
    return bh_handle{slot.generation} << 32U | number;
  }

  void remove(bh_handle handle) {
    const auto number = static_cast<std::uint32_t>(handle);
    Slot& slot = slots_[number - 1];
    slot.object = nullptr;
    // A slot that has been through every generation is not used again.
    slot.generation = (slot.generation + 1) % generations;
    if (slot.generation != first_generation_) {
      slot.next_free = std::exchange(free_, number);
    }
  }

  [[nodiscard]] HandleObject* find(bh_handle handle) const {
    const std::uint32_t index = static_cast<std::uint32_t>(handle) - 1;
    return index < slots_.size() && slots_[index].generation == handle >> 32U ? slots_[index].object
                                                                              : nullptr;
  }

private:
  // So that a handle fits the integer of a value, in which a plugin may pass it as a token.
  static constexpr std::uint32_t generations = 1U << 31U;

  struct Slot {
    HandleObject* object;
    std::uint32_t generation;
    std::uint32_t next_free;
  };

  std::vector<Slot> slots_;
  std::uint32_t free_ = 0; // an index plus one
  std::uint32_t first_generation_;
};

} // namespace bulkhead

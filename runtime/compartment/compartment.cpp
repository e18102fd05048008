#include "compartment/compartment.hpp"

#include <bulkhead/ext/report.h>

#include "value/packed.hpp"

namespace bulkhead {

Result<void> check_details(View details) {
  // In the report they lie three levels down, and the report is a value too.
  const bh_value once = bh_list(details.raw(), 1);
  const bh_value twice = bh_list(&once, 1);
  const Result<std::size_t> size = measure_value(bh_list(&twice, 1));
  if (!size) {
    return size.error();
  }
  if (*size > BH_DETAILS_MAX_SIZE + 3 * sizeof(bh_value)) {
    return Error{BH_ERROR_TOO_LARGE, "details may have at most 1 MiB"};
  }
  return details.is(BH_MAP) ? Result<void>() : Error{BH_ERROR_ARGUMENT, "details must be a map"};
}

Compartment::Compartment(SharedParts& shared, std::string id, InstanceObserver* observer)
    : queue(shared.loop.make_queue(++shared.last_compartment)), quota(shared.budget, id_),
      shared_(shared), observer_(observer),
      id_(std::move(id)), context_{shared.context_functions, this} {
  context_.table.id = id_.c_str();
  context_.table.home = shared.home.c_str();
  shared.compartments.emplace(number(), this);
}

Compartment::~Compartment() {
  shared_.compartments.erase(number());
  shared_.audit.forget(*this);
}

void Compartment::open() {
  state_ = State::open;
  self_report = {};
  ++instance_;
}

void Compartment::close(std::function<void()> closed, std::uint32_t grace_ms) {
  state_ = State::cancelling;
  closed_ = std::move(closed);
  queue.resume_everything();
  if (needs_grace()) {
    grace_.start(grace_ms);
  } else {
    defer(*this);
  }
}

void Compartment::set_log_level(bh_log_level level) {
  log().set_level_of(id_, level);
  if (observer_ != nullptr) {
    observer_->log_level_changed(log().level_of(id_));
  }
}

Error Compartment::refusal() const {
  if (!is_open()) {
    return {BH_ERROR_STOPPED, id_ + " has stopped"};
  }
  return {BH_ERROR_OVERFLOW, id_ + " has 65,536 operations and resources already", {}, true};
}

bh_handle Compartment::adopt(std::unique_ptr<Resource> resource) {
  add(*resource);
  return resource.release()->handle();
}

void Compartment::release(Resource& resource) {
  ++teardown_blockers_; // until the resource is deleted
  remove(resource);
  resource.on_release();
  defer(resource);
}

void Compartment::add(HandleObject& object, bh_handle* handle) {
  object.handle_ = shared_.handles.add(object);
  object.owner_ = this;
  objects_[static_cast<std::size_t>(object.kind_)].push_back(object);
  // Requests are bounded by their callers, who must not use up the provider's handles.
  handle_count_ += object.kind_ == HandleObject::Kind::request ? 0 : 1;
  if (handle != nullptr) {
    *handle = object.handle_;
  }
}

void Compartment::remove(HandleObject& object) {
  shared_.handles.remove(std::exchange(object.handle_, BH_NO_HANDLE));
  object.unlink();
  handle_count_ -= object.kind_ == HandleObject::Kind::request ? 0 : 1;
}

Result<void> Compartment::conceal(std::string_view secret) {
  return log().conceal(secret,
                       is_host() || keeps_credentials ? Secrets::no_author : std::string_view(id_));
}

void Compartment::give_up(Error error) {
  if (observer_ != nullptr) {
    observer_->gave_up(std::move(error));
  } else {
    log().write(BH_LOG_ERROR, id_, error.reason);
  }
}

void Compartment::self_report_changed() {
  if (observer_ != nullptr) {
    observer_->self_report_changed();
  }
}

void Compartment::unblock_teardown() {
  --teardown_blockers_;
  if (state_ == State::waiting) {
    defer(*this);
  }
}

void Compartment::cancel_all() {
  while (!objects_of(HandleObject::Kind::request).empty()) {
    auto& request = static_cast<Request&>(objects_of(HandleObject::Kind::request).front());
    Error error{BH_ERROR_UNAVAILABLE, id_ + " stopped before it answered", {}, true};
    remove(request);
    request.answer(std::move(error));
  }
  // An operation leaves this list only when it is delivered, which is never from `cancel`.
  objects_of(HandleObject::Kind::operation).for_each([](HandleObject& object) {
    if (auto& operation = static_cast<Operation&>(object); !operation.finished()) {
      operation.cancel();
    }
  });
}

void Compartment::run() try { tear_down(); } catch (const std::bad_alloc&) {
  grace_.start(1); // each step can be taken again
  throw;
}

// It comes back here whenever something that it waits for has ended.
void Compartment::tear_down() {
  if (state_ == State::cancelling) {
    grace_.stop();
    cancel_all();
    state_ = State::waiting;
    if (observer_ != nullptr) {
      observer_->teardown_began();
    }
  }
  if (state_ != State::waiting || has_operations()) {
    return;
  }
  while (!objects_of(HandleObject::Kind::resource).empty()) {
    release(static_cast<Resource&>(objects_of(HandleObject::Kind::resource).back()));
  }
  if (teardown_blockers_ == 0) {
    state_ = State::closed;
    std::exchange(closed_, nullptr)();
  }
}

} // namespace bulkhead

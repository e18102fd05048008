#include "remote_locks.hpp"

#include "hosted_plugin.hpp"
#include "isolation/lock_relay.hpp"
#include "lock_arguments.hpp"
#include "sandbox.hpp"
#include "send.hpp"
#include "work/write_charge.hpp"

namespace bulkhead::helper {
namespace {

using namespace abi;

class RemoteLock final : public Resource {
public:
  RemoteLock(Compartment& owner, std::uint64_t there) : Resource(owner), there_(there) {}
  [[nodiscard]] std::uint64_t there() const { return there_; }

private:
  void on_release() override { send(MessageType::unlock, {number_field(there_)}); }
  std::uint64_t there_;
};

// Completes when the host has answered, also if it is cancelled: the lock may be ours by then.
class RemoteOperation final : public Operation {
public:
  using Deliver = std::function<void(const bh_error*, View)>;

  RemoteOperation(Compartment& owner, LockOperation type, std::array<View, 4> fields,
                  Deliver deliver)
      : Operation(owner),
        charge_(owner, type == LockOperation::replace ? fields[2].bytes().size() : 0), type_(type),
        fields_(fields), deliver_(std::move(deliver)), path_(fields[0].string()) {}

  void start() {
    static_cast<HostedPlugin&>(owner()).host().add(request_);
    send(MessageType::lock,
         {number_field(request_.handle()), number_field(static_cast<std::uint32_t>(type_)),
          fields_[0], fields_[1], fields_[2], fields_[3]});
  }

  void cancel() override { send(MessageType::abandon, {number_field(request_.handle())}); }

private:
  struct Outward final : Request {
    explicit Outward(RemoteOperation& of) : operation(of) {}
    void answer(Result<View> value) override { operation.answered(value); }
    RemoteOperation& operation;
  };

  void answered(const Result<View>& value) {
    if (value.status() == BH_ERROR_DENIED && !path_.empty()) {
      report_denied_lock(path_, type_ == LockOperation::acquire);
    }
    if (!value) {
      return finish(value.error());
    }
    reply_ = type_ != LockOperation::acquire
                 ? Value(*value)
                 : owner().adopt(std::make_unique<RemoteLock>(owner(), value->integer_or(0)));
    finish();
  }

  void deliver(const bh_error* error) override { deliver_(error, reply_); }

  WriteCharge charge_; // here too, so that it is refused at once and shares the limit with ext/fs.h
  LockOperation type_;
  std::array<View, 4> fields_; // borrowed until `start` returns
  Deliver deliver_;
  std::string path_; // empty for a `replace`
  Outward request_{*this};
  Value reply_;
};

Result<void> ask_host(Compartment& caller, bh_handle* operation, LockOperation type,
                      std::array<View, 4> fields, RemoteOperation::Deliver deliver) {
  return caller.begin<RemoteOperation>(operation, type, fields, std::move(deliver));
}

bh_status BH_CALL remote_acquire(const bh_context* context, const char* path,
                                 const bh_lock_options* options, bh_resource_fn done, void* user,
                                 bh_handle* operation) {
  return on_loop(context, "lock.acquire", [&](Compartment& caller) {
    const bh_lock_options given = lock_options(options);
    const auto deliver = [=](const bh_error* error, View lock) {
      done(user, error, lock.integer_or(0));
    };
    return done == nullptr ? null_argument()
                           : ask_host(caller, operation, LockOperation::acquire,
                                      {text_field(lockable_path(path)), number_field(given.flags),
                                       number_field(given.wait_ms), number_field(given.grace_ms)},
                                      deliver);
  });
}

bh_status BH_CALL remote_read(const bh_context* context, const char* path, uint32_t max_size,
                              bh_snapshot_fn done, void* user, bh_handle* operation) {
  return on_loop(context, "lock.read", [&](Compartment& caller) {
    check_whole_size(max_size).check();
    const auto deliver = [=](const bh_error* error, View parts) {
      bh_file_version version{};
      parts.at(2).bytes().copy(reinterpret_cast<char*>(&version), sizeof version);
      const View content = parts.at(1);
      const bh_snapshot snapshot{sizeof snapshot, static_cast<uint32_t>(parts.at(0).integer_or(0)),
                                 content.raw(), &version};
      done(user, error, error != nullptr ? nullptr : &snapshot);
    };
    return done == nullptr
               ? null_argument()
               : ask_host(caller, operation, LockOperation::read,
                          {text_field(lockable_path(path)), number_field(max_size)}, deliver);
  });
}

bh_status BH_CALL remote_replace(const bh_context* context, bh_handle handle,
                                 const bh_file_version* expected, const void* bytes, uint32_t size,
                                 bh_done_fn done, void* user, bh_handle* operation) {
  return with_resource<RemoteLock>(context, "lock.replace", handle, [&](RemoteLock& lock) {
    check_whole_size(size).check();
    return any_null(expected, done) || (bytes == nullptr && size != 0)
               ? null_argument()
               : ask_host(lock.owner(), operation, LockOperation::replace,
                          {number_field(lock.there()), bh_bytes(expected, sizeof *expected),
                           bh_bytes(bytes, size)},
                          [=](const bh_error* error, View) { done(user, error); });
  });
}

bh_status BH_CALL remote_inspect(const bh_context* context, const char* path, bh_value_fn done,
                                 void* user, bh_handle* operation) {
  return on_loop(context, "lock.inspect", [&](Compartment& caller) {
    return done == nullptr
               ? null_argument()
               : ask_host(
                     caller, operation, LockOperation::inspect, {text_field(lockable_path(path))},
                     [=](const bh_error* error, View state) { done(user, error, state.raw()); });
  });
}

} // namespace

const bh_lock_ext remote_lock_extension{sizeof(bh_lock_ext), remote_acquire, remote_read,
                                        remote_replace, remote_inspect};

} // namespace bulkhead::helper

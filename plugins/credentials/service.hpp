// The `credentials` service, as docs/bundled/credentials.md describes it.
//
// Each caller has one read and one write under way at a time, and its other calls wait behind them.
// So a caller who floods the service delays only itself.
#pragma once

#include <bulkhead/cpp/methods.hpp>
#include <bulkhead/cpp/turns.hpp>

#include "settings.hpp"
#include "updates.hpp"

namespace bulkhead::credentials {

class Service {
public:
  using Config = credentials::Config;
  Service(bh::Context context, const Config& config);

  Task<> start();
  static bh::Methods<Service> methods();

private:
  // The file's lock is released first, and then the caller's next write asks for it.
  struct WriteLock {
    bh::Turns::Turn turn;
    bh::Lock lock;
  };

  Task<Value> get(const bh::Call& call);
  Task<Value> list(const bh::Call& call);
  Task<Value> set(const bh::Call& call);
  Task<Value> unset(const bh::Call& call);
  Task<Value> create(const bh::Call& call);
  Task<Value> compare_and_set(const bh::Call& call);
  Task<Value> flatten(const bh::Call& call);
  Task<> begin_update(const bh::Call& call);
  Task<Value> commit_update(const bh::Call& call);
  Value cancel_update(const bh::Call& call);

  // These check an argument, and throw.
  [[nodiscard]] std::string name_in(const bh::Call& call, Right right) const;
  [[nodiscard]] Value value_in(const bh::Call& call, std::string_view name, bool may_be_null) const;

  // The environment's value, if that is the one that counts. Otherwise null.
  [[nodiscard]] Value exported(const std::string& name) const;

  // Logs that a write to `name` will not show, if that is so.
  void warn_if_shadowed(const std::string& name) const;

  // From the file or the environment. Null if neither has it.
  [[nodiscard]] Value look_up(const std::string& name) const;

  // Reads the file for a call. If it is bad, the last good entries stay.
  Task<> refresh_for(const bh::Call& call);
  Task<WriteLock> lock_for(const bh::Call& call);

  // Changes an entry under the lock.
  Task<> write(const bh::Call& call, const std::string& name, const Store::Decide& decide);

  Task<> poll();

  bh::Context context_;
  Settings settings_;
  Store store_;
  Updates updates_;
  bh::Turns reads_;
  bh::Turns writes_;
  bh::Tasks background_;
};

} // namespace bulkhead::credentials

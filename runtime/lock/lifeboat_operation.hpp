// An operation with a step that runs on the lifeboat. A step that has begun cannot be stopped, and
// on a hung mount it may never end. So the step owns what it works on, and the operation can leave
// it behind and complete.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "lock/broker.hpp"
#include "lock/confinement.hpp"

namespace bulkhead::lock {

class LifeboatOperation : public Operation {
public:
  [[nodiscard]] const std::string& path() const { return path_; }

  void cancel() override;

protected:
  // Neither function may use the operation. [lifeboat]
  struct Step {
    std::function<Result<>()> work;
    std::function<void()> undo{}; // follows `work`, if the step was left behind
  };

  LifeboatOperation(Compartment& owner, Broker& broker, std::string path, Use use)
      : Operation(owner), broker_(broker), confinement_(owner.part<ConfinementOf>().confinement),
        path_(std::move(path)), use_(use) {}

  // Queues the step. Until the operation is delivered, or queues another, the step's result counts
  // as uncollected, which limits how many more steps of the plugin begin.
  void submit(Step step);
  virtual void returned(Result<> result) { finish(std::move(result)); }

  // After either of these has returned true, `returned` is not called. `withdraw` succeeds only if
  // the step has not begun. `leave_behind` fails only if the step's result is on its way.
  bool withdraw();
  bool leave_behind();

  void collect();
  void run() override;

  Broker& broker_;
  const std::shared_ptr<const Confinement> confinement_;

private:
  struct Submitted {
    Step step;
    Result<> result{};
    std::atomic<bool> claimed = false; // by the step's end or by `leave_behind`, whichever is first
  };

  const std::string path_;
  const Use use_;
  std::shared_ptr<Submitted> submitted_;
  std::optional<Lifeboat::Ticket> ticket_;
};

} // namespace bulkhead::lock

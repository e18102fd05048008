#include "work/job.hpp"

namespace bulkhead {

// One plugin's jobs.
struct Job::Queue {
  explicit Queue(Compartment& compartment) : owner(compartment) {}

  Compartment& owner;
  List<Job> waiting;
  std::uint32_t running = 0;

  // Finished jobs hold their results, such as a file's content, until they are delivered. So they
  // count toward `max_jobs` until then.
  std::uint32_t undelivered = 0;
};

void Job::submit(SlotKind purpose, std::uint32_t descriptors, std::uint32_t wait_ms) {
  // Slots come first. A job that held a thread's place while it waited for them could keep out the
  // very job that would free them.
  request_.ask(purpose, descriptors, wait_ms, [this](Result<Slots> granted) {
    if (!granted) {
      return finish(granted.error());
    }
    slots = std::move(*granted);
    Queue& queue = owner().part<Queue>();
    queue.waiting.push_back(*this);
    advance(queue);
  });
}

void Job::cancel() {
  interrupted_ = true;
  if (!running_) {
    request_.withdraw();
    Link<Job>::unlink();
    slots = {};
    finish(cancelled());
  }
}

void Job::run() {
  if (undelivered_) {
    Queue& queue = owner().part<Queue>();
    --queue.undelivered;
    advance(queue);
  }
  const ServingScope serving(owner().shared(), call_);
  Operation::run();
}

void Job::advance(Queue& queue) {
  while (queue.running + queue.undelivered < queue.owner.max_jobs && !queue.waiting.empty()) {
    queue.waiting.pop_front().launch(queue);
  }
}

void Job::launch(Queue& queue) {
  const auto on_thread = [this] {
    const std::uint64_t began_ns = owner().loop().now_ns();
    try {
      result_ = work();
    } catch (...) {
      result_ = bh::current_error();
    }
    owner().usage.job_ns += owner().loop().now_ns() - began_ns;
  };
  const auto on_loop = [this, &queue] {
    running_ = false;
    --queue.running;
    --owner().loop().work_on_other_threads;
    worked(std::move(result_));
    if (finished()) {
      slots = {};
      undelivered_ = true;
      ++queue.undelivered;
    }
    advance(queue);
  };
  Result<void> submitted = owner().shared().jobs.submit(
      on_thread, [&loop = owner().loop(), on_loop] { loop.post(on_loop); });
  if (!submitted) {
    return finish(std::move(submitted));
  }
  running_ = true;
  ++queue.running;
  ++owner().loop().work_on_other_threads;
}

} // namespace bulkhead

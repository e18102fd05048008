#include "services/party.hpp"

#include "services/call_queue.hpp"
#include "services/declared_schemas.hpp"
#include "services/lent_files.hpp"

namespace bulkhead {

Party::Party(SharedParts& shared, std::string id, InstanceObserver* observer,
             std::size_t most_bytes)
    : Compartment(shared, std::move(id), observer), outgoing_(most_bytes) {}

Party::~Party() = default;

void Party::set_sender_paused(SenderId sender, bool paused) {
  if (is_open()) {
    queue.set_paused(sender, Pause::sender_is_behind, paused);
    if (call_queue_ != nullptr) {
      call_queue_->set_paused(sender, paused);
    }
    sender_paused(sender, paused);
  }
}

Loans& Party::loans() {
  if (!loans_) {
    loans_ = std::make_unique<Loans>(quota);
  }
  return *loans_;
}

DeclaredSchemas& Party::schemas() {
  if (!schemas_) {
    schemas_ = std::make_unique<DeclaredSchemas>();
  }
  return *schemas_;
}

} // namespace bulkhead

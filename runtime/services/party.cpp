#include "services/party.hpp"

#include "services/declared_schemas.hpp"

namespace bulkhead {

Party::Party(SharedParts& shared, std::string id, InstanceObserver* observer,
             std::size_t most_bytes)
    : Compartment(shared, std::move(id), observer), outgoing_(most_bytes) {}

Party::~Party() = default;

void Party::set_sender_paused(SenderId sender, bool paused) {
  if (is_open()) {
    queue.set_paused(sender, Pause::sender_is_behind, paused);
    sender_paused(sender, paused);
  }
}

DeclaredSchemas& Party::schemas() {
  if (!schemas_) {
    schemas_ = std::make_unique<DeclaredSchemas>();
  }
  return *schemas_;
}

} // namespace bulkhead

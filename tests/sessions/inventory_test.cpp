// The inventory's rules, with no disk and no loop.
#include <boost/test/unit_test.hpp>

#include <random>

#include "session-cache/memory/inventory.hpp"

using namespace bulkhead::sessions;

namespace {

Reading loaded_at(std::int64_t time, std::uint64_t inode = 1) {
  return {bulkhead::sessions::Validity::loaded, true, {.inode = inode}, time, "summary"};
}

void tell(Inventory& inventory, Ticket ticket, std::string_view id, const Reading& reading) {
  const Finding finding{id, reading};
  inventory.record(ticket, {&finding, 1});
}

std::string listed_ids(Inventory& inventory, bool with_orphans = true, Position after = {}) {
  std::string ids;
  inventory.list(after, with_orphans, [&](const Row& row) {
    ids.append(ids.empty() ? "" : " ").append(row.position.id);
    return true;
  });
  return ids;
}

} // namespace

BOOST_AUTO_TEST_SUITE(inventory)

BOOST_AUTO_TEST_CASE(lists_newest_first_then_by_id_and_resumes_after_a_row_that_is_gone) {
  Inventory inventory;
  for (const auto& [id, time] : {std::pair{"old", 1}, {"b", 5}, {"a", 5}, {"new", 9}}) {
    tell(inventory, inventory.ticket(), id, loaded_at(time));
  }
  BOOST_CHECK_EQUAL(listed_ids(inventory), "new a b old");
  tell(inventory, inventory.ticket(), "a", {});
  tell(inventory, inventory.ticket(), "newer", loaded_at(10));
  BOOST_CHECK_EQUAL(listed_ids(inventory, true, {5, "a"}), "b old");
}

BOOST_AUTO_TEST_CASE(a_hint_counts_only_once_its_version_is_confirmed) {
  Inventory inventory;
  const Finding hints[] = {
      {"same", loaded_at(1)}, {"edited", loaded_at(2)}, {"gone", loaded_at(3)}};
  inventory.hint(hints);
  BOOST_CHECK_EQUAL(listed_ids(inventory), "");

  const Ticket scan = inventory.ticket();
  VersionCheck probes[] = {{"same", FileVersion{.inode = 1}}, {"edited", FileVersion{.inode = 2}}};
  inventory.confirm(inventory.ticket(), probes);
  BOOST_CHECK(probes[0].confirmed && !probes[1].confirmed);
  inventory.conclude(scan, {.complete = true});
  BOOST_CHECK_EQUAL(listed_ids(inventory), "same");
  BOOST_CHECK(inventory.take_update().index_outdated);
}

BOOST_AUTO_TEST_CASE(a_slow_scan_does_not_undo_a_later_edit) {
  Inventory inventory;
  const Ticket scan = inventory.ticket();
  tell(inventory, inventory.ticket(), "deleted", {});
  tell(inventory, inventory.ticket(), "put", loaded_at(7));
  tell(inventory, scan, "deleted", loaded_at(1));
  inventory.conclude(scan, {.complete = true});
  BOOST_CHECK_EQUAL(listed_ids(inventory), "put");

  // Nor does a look so slow that the deletion has been forgotten by then.
  inventory.conclude(inventory.ticket(), {.complete = true});
  tell(inventory, scan, "deleted", loaded_at(1));
  BOOST_CHECK_EQUAL(listed_ids(inventory), "");
}

BOOST_AUTO_TEST_CASE(only_a_whole_store_makes_orphans) {
  Inventory inventory;
  tell(inventory, inventory.ticket(), "live", loaded_at(2));
  tell(inventory, inventory.ticket(), "stray", loaded_at(1));
  inventory.set_store(inventory.ticket(), {{"live", "bare", "live"}, true, "denied"});
  BOOST_CHECK_EQUAL(listed_ids(inventory, false), "live stray bare");
  BOOST_CHECK_EQUAL(inventory.take_update().state.counts.orphans, 0);

  inventory.set_store(inventory.ticket(), {{"live", "bare"}, true});
  BOOST_CHECK_EQUAL(listed_ids(inventory, false), "live bare");
  BOOST_CHECK(inventory.take_update().state.counts ==
              (Counts{.loaded = 2, .orphans = 1, .sessions = 2}));
}

BOOST_AUTO_TEST_CASE(problems_and_changes_are_named_up_to_a_cap) {
  Inventory inventory;
  inventory.conclude(inventory.ticket(), {.complete = true});
  for (std::size_t number = 0; number <= max_named_changes; ++number) {
    tell(inventory, inventory.ticket(), std::to_string(number),
         {.validity = bulkhead::sessions::Validity::corrupt});
  }
  const InventoryUpdate digest = inventory.take_update();
  BOOST_CHECK_EQUAL(digest.state.counts.corrupt, max_named_changes + 1);
  BOOST_CHECK_EQUAL(digest.state.problems.size(), max_named_problems);
  BOOST_CHECK(digest.many_changed);
  BOOST_CHECK(!inventory.take_update().many_changed);
}

BOOST_AUTO_TEST_CASE(a_version_is_not_trusted_within_a_tick_of_the_clock) {
  const FileVersion fine{.changed_ns = 5'000'000'123};
  BOOST_CHECK(!fine.is_stable_at(5'004'000'000) && fine.is_stable_at(5'100'000'000));
  const FileVersion coarse{.changed_ns = 6'000'000'000};
  BOOST_CHECK(!coarse.is_stable_at(7'900'000'000) && coarse.is_stable_at(8'200'000'000));
}

BOOST_AUTO_TEST_CASE(the_entry_table_agrees_with_a_map) {
  std::mt19937 random(7);
  EntryTable table;
  std::map<std::string, std::string> model;
  for (int round = 0; round < 50'000; ++round) {
    const std::string id = std::to_string(random() % 700);
    Entry* entry = table.find(id);
    BOOST_REQUIRE_EQUAL(entry != nullptr, model.contains(id));
    if (entry != nullptr && random() % 2 == 0) {
      BOOST_REQUIRE_EQUAL(entry->text(), model[id]);
      table.remove(*entry);
      model.erase(id);
    } else {
      table.set_text(table.find_or_add(id), model[id] = std::string(random() % 90, 't'));
    }
  }
  BOOST_CHECK_LE(table.all().size(), 700U);
}

BOOST_AUTO_TEST_SUITE_END()

// Eight processes count in one credentials file while they are killed at random.
// BULKHEAD_KILLS sets how many times.
#include <boost/test/unit_test.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <random>
#include <thread>

#include "credentials/aftermath.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

constexpr std::size_t contenders = 8;

struct SoakRecord {
  std::atomic<std::int64_t> entries;      // into the lock, by anyone
  std::atomic<std::int64_t> acknowledged; // the highest count that was
  std::atomic<std::int64_t> writes;       // that were acknowledged
  std::atomic<std::int64_t> overlaps;
  std::atomic<std::int64_t> losses;
  std::atomic<std::size_t> last_holder;
};

[[noreturn]] void count_for_ever(const Home& home, const Shared<SoakRecord>& record,
                                 std::size_t slot) {
  for (const Writer writer(home);;) {
    const std::int64_t count = writer.increment([&](std::int64_t next) {
      const std::int64_t entry = ++record->entries;
      record->last_holder = slot;
      record->losses += next <= record->acknowledged ? 1 : 0;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      record->overlaps += record->entries != entry ? 1 : 0;
    });
    for (std::int64_t seen = 0;
         seen < count && !record->acknowledged.compare_exchange_weak(seen, count);) {
    }
    ++record->writes;
  }
}

} // namespace

BOOST_AUTO_TEST_CASE(random_kills_cause_no_overlap_no_loss_and_need_no_repair) {
  const char* wanted = std::getenv("BULKHEAD_KILLS");
  const long kills = wanted != nullptr ? std::stol(wanted) : processes_start_slowly ? 100 : 300;
  const Home home;
  write_file(home.file, "version: 1\nrefs:\n  COUNT: \"0\"\n");
  const Shared<SoakRecord> record;

  std::array<std::optional<Fork>, contenders> processes;
  const auto start = [&](std::size_t slot) {
    processes.at(slot).emplace([&]() -> int { count_for_ever(home, record, slot); });
  };
  for (std::size_t slot = 0; slot < contenders; ++slot) {
    start(slot);
  }
  std::mt19937 random(1);
  long holders_killed = 0;
  for (long round = 0; round < kills; ++round) {
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 6000));
    // Seven of the eight only wait, so every other shot is aimed at the one that holds the lock.
    const std::size_t slot = round % 2 == 0 ? record->last_holder.load() : random() % contenders;
    Fork& victim = processes.at(slot).value();
    BOOST_REQUIRE_EQUAL(victim.kill(), -SIGKILL); // any error would have ended it before
    try {
      holders_killed += read_file(home.marker) == std::to_string(victim.pid()) + "\n" ? 1 : 0;
    } catch (const std::runtime_error&) { // nobody holds it
    }
    start(slot);
    if (round % 50 == 0) {
      eventually([&, before = record->writes.load()] { return record->writes > before; });
    }
  }
  for (std::optional<Fork>& process : processes) {
    BOOST_CHECK_EQUAL(process.value().kill(), -SIGKILL);
  }

  BOOST_TEST_MESSAGE(kills << " kills, " << holders_killed << " seen to leave a marker, "
                           << record->writes << " acknowledged writes");
  BOOST_CHECK_EQUAL(record->overlaps, 0);
  BOOST_CHECK_EQUAL(record->losses, 0);
  BOOST_CHECK_GE(stored_count(home), std::max(record->acknowledged.load(), record->writes.load()));
  BOOST_CHECK_LE(stored_count(home), record->entries);
  BOOST_CHECK(Writer(home, 0).set("AFTER", "all"));
  BOOST_CHECK_EQUAL(home.names(), ".credentials.yaml .credentials.yaml.guard");
}

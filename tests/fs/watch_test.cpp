#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <set>

#include "fs/fs_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace bulkhead::test {

struct WatchHost : FsHost {
  bh_status watch(const std::string& name) {
    const bh_change_fn changed = [](void* user, const bh_change* change) {
      WatchHost& self = *static_cast<WatchHost*>(user);
      self.names.insert(change->name);
      self.flags |= change->flags;
      if (self.release_at_once) {
        self.context.raw()->release(self.context.raw(), self.handle);
      }
    };
    const bh_resource_fn begun = [](void* user, const bh_error* error, bh_handle resource) {
      WatchHost& self = *static_cast<WatchHost*>(user);
      self.status = error != nullptr ? error->status : BH_OK;
      self.handle = resource;
    };
    status.reset();
    context.check(
        fs.watch(context.raw(), (directory / name).c_str(), 0, changed, begun, this, nullptr),
        "fs.watch");
    host.wait_for([&] { return status.has_value(); });
    return *status;
  }

  // The kernel queues a change before the call that makes it returns, so a few steps see them all.
  // Windows promises no such thing, so there it waits for as many as are expected.
  std::set<std::string> seen(std::size_t expected = 0) {
    if (on_windows) {
      host.wait_for([&] { return names.size() >= expected; });
      host.pass(50);
    }
    for (int step = 0; step < 4; ++step) {
      host.step(0);
    }
    return std::exchange(names, {});
  }

  [[nodiscard]] OpenCount watch_descriptors() const {
    return descriptors_on(on_windows ? directory.path() : "inotify");
  }

  std::optional<bh_status> status;
  bh_handle handle = BH_NO_HANDLE;
  std::set<std::string> names;
  std::uint32_t flags = 0;
  bool release_at_once = false;
};

} // namespace bulkhead::test

BOOST_FIXTURE_TEST_SUITE(fs_watches, WatchHost)

BOOST_AUTO_TEST_CASE(a_directory_names_its_entries_until_it_goes) {
  write_file(directory / "d/inner/a", "");
  BOOST_REQUIRE_EQUAL(watch("d"), BH_OK);
  write_file(directory / "d/a", "1");
  std::filesystem::rename(directory / "d/a", directory / "d/b");
  write_file(directory / "d/inner/deep", "");
  BOOST_CHECK(seen(2) == std::set<std::string>({"a", "b"}));
  read_file(directory / "d/b");
  BOOST_CHECK(seen().empty() && flags == 0);

  std::filesystem::rename(directory / "d", directory / "moved");
  write_file(directory / "moved/later", "");
  host.wait_for([&] { return (flags & BH_CHANGE_ENDED) != 0; });
  BOOST_CHECK(!seen().contains("later") || on_windows); // which notices the move a moment later
}

BOOST_AUTO_TEST_CASE(a_file_is_followed_by_name) {
  BOOST_CHECK_EQUAL(watch("missing/a"), BH_ERROR_NOT_FOUND);
  BOOST_REQUIRE_EQUAL(watch("a"), BH_OK);
  write_file(directory / "other", "");
  BOOST_CHECK(seen().empty());
  std::filesystem::rename(directory / "other", directory / "a");
  BOOST_CHECK(!seen(1).empty());
}

BOOST_AUTO_TEST_CASE(a_file_is_followed_through_links,
                     *posix_only("Wine 8 cannot make symbolic links")) {
  BOOST_REQUIRE_EQUAL(watch("a"), BH_OK);
  for (const char* target : {"first/t", "second/t"}) {
    write_file(directory / target, "");
    std::filesystem::remove(directory / "a");
    std::filesystem::create_symlink(target, directory / "a");
    BOOST_CHECK(!seen().empty());
    write_file(directory / target, "edited");
    BOOST_CHECK(!seen().empty());
  }
  write_file(directory / "first/t", "no longer its target");
  BOOST_CHECK(seen().empty());
}

BOOST_AUTO_TEST_CASE(a_watch_is_charged_and_may_be_released_by_its_callback) {
  BOOST_REQUIRE_EQUAL(watch(""), BH_OK);
  BOOST_CHECK_EQUAL(slots_in_use(), 1);
  BOOST_CHECK_EQUAL(watch_descriptors().open, 1);
  BOOST_CHECK_EQUAL(watch_descriptors().inheritable, 0);

  release_at_once = true;
  write_file(directory / "a", "");
  write_file(directory / "b", "");
  host.wait_for([&] { return slots_in_use() == 0; });
  BOOST_CHECK_EQUAL(seen().size(), 1U);
  BOOST_CHECK_EQUAL(watch_descriptors().open, 0);
}

BOOST_AUTO_TEST_CASE(stopping_ends_every_watch) {
  BOOST_REQUIRE(watch("a") == BH_OK && watch("b") == BH_OK);
  BOOST_CHECK_EQUAL(watch("c"), BH_ERROR_QUOTA);
  host.stop();
  host.run(BH_PHASE_STOPPED);
  BOOST_CHECK_EQUAL(watch_descriptors().open, 0);
}

BOOST_AUTO_TEST_CASE(
    an_overflow_of_the_queue_is_reported,
    *posix_only(
        "it is sized by the limit of inotify; windows/files_test.cpp overflows the buffer")) {
  const int capacity = std::stoi(read_file("/proc/sys/fs/inotify/max_queued_events"));
  write_file(directory / "a", "");
  BOOST_REQUIRE_EQUAL(watch(""), BH_OK);
  for (int events = 0; events <= capacity; events += 4) {
    std::filesystem::rename(directory / "a", directory / "b");
    std::filesystem::rename(directory / "b", directory / "a");
  }
  host.wait_for([&] { return flags != 0; });
  BOOST_CHECK_EQUAL(flags, BH_CHANGE_LOST);
}

BOOST_AUTO_TEST_SUITE_END()

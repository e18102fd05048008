#include "lock/fixture.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(lock_whole_file, LockedFile)

BOOST_AUTO_TEST_CASE(an_edit_that_keeps_size_and_time_is_a_conflict) {
  write_aged(file, "one", 10);
  const lock::Snapshot read = *lock::read_whole(file, 100);
  write_file(file, "two");
  BOOST_REQUIRE(os::raw::RawFile::open_or_create(file)->set_modified(
      read.facts.value_or(os::raw::Facts{}).modified_ns));
  BOOST_CHECK_EQUAL(lock::replace_whole(*attempt(), read.version, "x").status(), BH_ERROR_CONFLICT);
  BOOST_CHECK_EQUAL(lock::replace_whole(*attempt(), {}, "x").status(), BH_ERROR_CONFLICT);
  BOOST_CHECK_EQUAL(read_file(file), "two");
}

BOOST_AUTO_TEST_CASE(through_a_link_both_names_are_locked_and_the_link_stays,
                     *posix_only("Wine 8 cannot make symbolic links")) {
  const std::string real = directory / "dotfiles/real";
  std::filesystem::create_directory(directory / "dotfiles");
  std::filesystem::create_symlink("dotfiles/real", file);
  {
    const auto lock = attempt();
    BOOST_CHECK(exists(marker) && exists(real + ".lock"));
    BOOST_CHECK(replace(*lock, "one") && replace(*lock, "two"));
    BOOST_CHECK(std::filesystem::is_symlink(file));
    BOOST_CHECK_EQUAL(read_file(real), "two");

    std::filesystem::remove(file);
    write_file(file, "a peer renamed over the link");
    BOOST_CHECK_EQUAL(lock->verify().status(), BH_ERROR_CONFLICT);
  }
  BOOST_CHECK(!exists(marker) && !exists(real + ".lock"));
}

BOOST_AUTO_TEST_CASE(reading_tells_absent_from_unreadable) {
  BOOST_CHECK(!lock::read_whole(file, 3)->facts);
  write_file(file, "four");
  BOOST_CHECK_EQUAL(lock::read_whole(file, 4)->content, "four");
  BOOST_CHECK_EQUAL(lock::read_whole(file, 3).status(), BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(lock::read_whole(directory.path(), 3).status(), BH_ERROR_IO);
}

BOOST_AUTO_TEST_SUITE_END()

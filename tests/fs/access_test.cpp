// A replaced file has the access that the old one had, by either way of replacing it.
#include <boost/test/unit_test.hpp>
#include <sys/xattr.h>

#include <array>

#include "fs/fs_host.hpp"
#include "lock/posix_scene.hpp"
#include "lock/whole_file.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

constexpr const char* own_list = "system.posix_acl_access";

// As `setfacl -m u:<user>:r` leaves a file of mode 0600.
std::string list_that_admits(std::uint32_t user) {
  struct ListEntry {
    std::uint16_t tag;
    std::uint16_t rights;
    std::uint32_t id = UINT32_MAX;
  };
  const std::array<ListEntry, 5> entries{
      {{0x01, 6}, {0x02, 4, user}, {0x04, 0}, {0x10, 4}, {0x20, 0}}};
  return std::string("\2\0\0\0", 4)
      .append(reinterpret_cast<const char*>(entries.data()), sizeof entries);
}

bool set_attribute(const std::string& path, const char* name, const std::string& value) {
  return ::setxattr(path.c_str(), name, value.data(), value.size(), 0) == 0;
}

std::string attribute_of(const std::string& path, const char* name) {
  std::array<char, 256> value{};
  const ssize_t size = ::getxattr(path.c_str(), name, value.data(), value.size());
  return size < 0 ? "(none)" : std::string(value.data(), size);
}

bool lacks_access_lists() {
  const TemporaryDirectory directory;
  return !set_attribute(directory.path(), own_list, list_that_admits(1)) ||
         ::chmod(directory.path().c_str(), 0700) != 0 ||
         !set_attribute(directory.path(), "user.a", "b");
}

struct ReplacedFile : FsHost {
  ReplacedFile() { write_file(file, "old"); }

  void replace_plainly(std::uint32_t mode) {
    await(fs.replace_file, file.c_str(), "new", 3U, mode, 0U).check();
  }

  template <class Check> void after_each_way(Check check) {
    replace_plainly(0666);
    check();
    const auto held = lock::Contender(file, {}).attempt();
    lock::replace_whole(*held, lock::read_whole(file, 100)->version, "newer").check();
    check();
  }

  [[nodiscard]] unsigned mode() const { return status_of(file).st_mode & 0777; }

  std::string file = directory / "file";
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(kept_access, ReplacedFile,
                         *skipped_when(lacks_access_lists, "the file system has no access lists"))

BOOST_AUTO_TEST_CASE(the_list_and_other_attributes_stay) {
  BOOST_REQUIRE(set_attribute(file, own_list, list_that_admits(4243)) &&
                set_attribute(file, "user.origin", "here"));
  const auto is_as_before = [&] {
    BOOST_CHECK(attribute_of(file, own_list) == list_that_admits(4243));
    BOOST_CHECK_EQUAL(attribute_of(file, "user.origin"), "here");
    BOOST_CHECK_EQUAL(mode(), 0640U);
  };
  after_each_way(is_as_before);
  replace_plainly(0600);
  is_as_before();
}

BOOST_AUTO_TEST_CASE(the_directorys_default_list_is_not_gained) {
  ::chmod(file.c_str(), 0640);
  BOOST_REQUIRE(
      set_attribute(directory.path(), "system.posix_acl_default", list_that_admits(4244)));
  after_each_way([&] { BOOST_CHECK(attribute_of(file, own_list) == "(none)" && mode() == 0640); });
  BOOST_REQUIRE(set_attribute(file, own_list, list_that_admits(4243)));
  after_each_way([&] { BOOST_CHECK(attribute_of(file, own_list) == list_that_admits(4243)); });
}

BOOST_AUTO_TEST_CASE(a_mode_never_widens_and_narrows_for_a_private_write) {
  for (const auto& [before, asked, after] : {std::array{0600U, 0666U, 0600U},
                                             {0755U, 0666U, 0755U},
                                             {0664U, 0644U, 0644U},
                                             {0755U, 0600U, 0700U}}) {
    ::chmod(file.c_str(), before);
    replace_plainly(asked);
    BOOST_CHECK_EQUAL(mode(), after);
  }
}

BOOST_AUTO_TEST_CASE(a_list_that_changes_after_the_read_is_a_conflict) {
  BOOST_REQUIRE(set_attribute(file, own_list, list_that_admits(4243)));
  const lock::Version read = lock::read_whole(file, 100)->version;
  BOOST_REQUIRE(set_attribute(file, own_list, list_that_admits(4244)));
  BOOST_CHECK_EQUAL(lock::replace_whole(*lock::Contender(file, {}).attempt(), read, "x").status(),
                    BH_ERROR_CONFLICT);
}

BOOST_AUTO_TEST_CASE(the_owner_stays_unless_it_planted_the_file,
                     *skipped_if(::geteuid() != 0, "it needs root")) {
  BOOST_REQUIRE_EQUAL(::chown(file.c_str(), 4242, 4243), 0);
  after_each_way(
      [&] { BOOST_CHECK(status_of(file).st_uid == 4242 && status_of(file).st_gid == 4243); });
  ::chmod(directory.path().c_str(), 01777);
  replace_plainly(0600);
  BOOST_CHECK_EQUAL(status_of(file).st_uid, 0U);
}

BOOST_AUTO_TEST_SUITE_END()

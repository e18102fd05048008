// A run as root leaves nothing of root's in a user's home, and gives away nothing else.
#include <boost/test/unit_test.hpp>
#include <bulkhead/ext/fs.h>
#include <bulkhead/ext/spawn.h>
#include <sys/syscall.h>

#include <array>
#include <thread>

#include "lock/posix_scene.hpp"
#include "lock/scene.hpp"
#include "os/file.hpp"
#include "os/posix/ownership_transfer.hpp"
#include "os/unix_socket.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

constexpr uid_t home_owner = 4242;
constexpr gid_t home_group = 4243;

struct UsersHome {
  UsersHome() {
    std::filesystem::create_directory(home);
    std::filesystem::create_directory(elsewhere);
    give_all_to_user();
  }

  void give_all_to_user() const {
    BOOST_REQUIRE_EQUAL(::chown(home.c_str(), home_owner, home_group), 0);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(home)) {
      BOOST_REQUIRE_EQUAL(::lchown(entry.path().c_str(), home_owner, home_group), 0);
    }
  }

  [[nodiscard]] std::string not_the_users() const {
    std::string paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(home)) {
      const struct stat status = status_of(entry.path());
      if (status.st_uid != home_owner || status.st_gid != home_group) {
        paths += entry.path().string() + " ";
      }
    }
    return paths;
  }

  // Makes a directory, an opened file and a replaced one in `place`, as a plugin does.
  void create_in(const std::string& place) const {
    TestHost host({.home = home});
    host.boot();
    const bh::Context context = host.context();
    const auto& fs = context.extension<bh_fs_ext>(BH_EXT_FS);
    host.await<void>(context, fs.make_directory, (place + "/a/b/").c_str(), 0700U).check();
    host.await<bh::Resource>(context, fs.open, (place + "/opened").c_str(),
                             std::uint32_t{BH_OPEN_WRITE | BH_OPEN_CREATE}, 0600U, 0U)
        .check();
    host.await<void>(context, fs.replace_file, (place + "/replaced").c_str(), "x", 1U, 0600U, 0U)
        .check();
  }

  TemporaryDirectory directory;
  std::string home = directory / "home";
  std::string elsewhere = directory / "elsewhere"; // root's
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_run_as_root, UsersHome, *skipped_if(::geteuid() != 0, "it needs root"))

BOOST_AUTO_TEST_CASE(what_a_plugin_creates_is_the_users_also_behind_a_link) {
  std::filesystem::create_symlink("a/target", home + "/opened");
  give_all_to_user();
  create_in(home);
  BOOST_CHECK(exists(home + "/a/b") && exists(home + "/a/target") && exists(home + "/replaced"));
  BOOST_CHECK_EQUAL(not_the_users(), "");
}

BOOST_AUTO_TEST_CASE(so_is_the_output_file_of_a_worker) {
  TestHost host({.home = home});
  host.boot();
  const std::string log = home + "/log";
  const std::array<const char*, 2> words{"true", nullptr};
  const bh_child_descriptor output{1, BH_CHILD_APPEND_FILE, 0, log.c_str()};
  bh_spawn_options options{};
  options.size = sizeof options;
  options.arguments = words.data();
  options.descriptors = &output;
  options.descriptor_count = 1;
  const auto& spawn = host.context().extension<bh_spawn_ext>(BH_EXT_SPAWN);
  host.await<bh::Resource>(host.context(), spawn.start, &options).check();
  BOOST_CHECK_EQUAL(status_of(log).st_uid, home_owner);
}

BOOST_AUTO_TEST_CASE(so_is_all_that_the_command_and_the_bundled_plugins_create) {
  const std::string config = directory / "config.yaml";
  for (const std::string isolation : {"", ", isolation: process"}) {
    std::filesystem::remove_all(home);
    write_file(home + "/storages/session_projcache.json",
               R"({"unit": {"version": 7}, "tables": {"sessions": {
                   "good": {"identity": {"createdAt": 1}}, "bad": {}}}})");
    give_all_to_user();
    write_file(config, "plugins: [{id: s, use: session-cache" + isolation + "}]");
    for (std::vector<std::string> words : std::vector<std::vector<std::string>>{
             {"call", config, "sessions", "prune", R"({"damaged": true})"},
             {"boot", config, "--once"},
             {"credentials", "set", "KEY"},
             {"doctor", "--bundle", home + "/bundle.json"}}) {
      words.insert(words.end(), {"--home", home});
      const Ended ended = run_command(words, {.input = "value\n"});
      BOOST_CHECK_MESSAGE(ended.status == 0, words[0] << ": " << ended.out << ended.err);
    }
    BOOST_CHECK(exists(home + "/.bulkhead/sessions/trash/bad.json"));
    BOOST_CHECK_EQUAL(not_the_users(), "");
  }
}

BOOST_AUTO_TEST_CASE(a_link_out_of_the_home_gives_nothing_away) {
  std::filesystem::create_symlink(elsewhere, home + "/link");
  for (const uid_t owner : {0U, 77U}) {
    std::filesystem::remove_all(elsewhere);
    std::filesystem::create_directory(elsewhere);
    BOOST_REQUIRE_EQUAL(::chown(elsewhere.c_str(), owner, owner), 0);
    create_in(home + "/link");
    for (const char* name : {"/a", "/a/b", "/opened", "/replaced"}) {
      BOOST_CHECK(exists(elsewhere + name) && status_of(elsewhere + name).st_uid == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_was_there_keeps_its_owner) {
  write_file(home + "/opened", "");
  create_in(home);
  BOOST_CHECK_EQUAL(not_the_users(), home + "/opened ");
}

// What the path may show if it is changed between the creation and the change of owner.
BOOST_AUTO_TEST_CASE(a_name_that_is_not_the_new_files_own_gives_nothing_away) {
  const std::string roots = elsewhere + "/file";
  write_file(roots, "");
  std::filesystem::create_symlink(roots, home + "/symbolic");
  write_file(home + "/another", "");
  const auto owner_after_giving = [&](const std::string& file, const char* name) {
    const os::Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    os::OwnershipTransfer::to_any_user().give_file(opened.get(), AT_FDCWD, home + name);
    return status_of(file).st_uid;
  };
  BOOST_CHECK_EQUAL(owner_after_giving(roots, "/symbolic"), 0);
  BOOST_CHECK_EQUAL(owner_after_giving(roots, "/another"), 0);
  std::filesystem::create_hard_link(roots, home + "/hard");
  BOOST_CHECK_EQUAL(owner_after_giving(roots, "/hard"), 0);
  write_file(home + "/filled", "root's own");
  BOOST_CHECK_EQUAL(owner_after_giving(home + "/filled", "/filled"), 0);
  BOOST_CHECK_EQUAL(owner_after_giving(home + "/another", "/another"), home_owner);
}

BOOST_AUTO_TEST_CASE(no_change_follows_the_users_link_into_roots_directory) {
  write_file(elsewhere + "/file", "root's");
  std::filesystem::create_symlink(elsewhere, home + "/out");
  std::filesystem::create_symlink("out/file", home + "/file");
  write_file(home + "/own", "the user's");
  give_all_to_user();
  const std::string by_file = home + "/file";
  const std::string by_directory = home + "/out/file";
  for (const std::string& path : {by_file, by_directory}) {
    const os::FilePath place{nullptr, path.c_str()};
    BOOST_CHECK(
        contains(os::replace_whole_file(place, "x", 0600).error().reason, "a link of user 4242"));
    BOOST_CHECK(!os::SystemFile::open(place, BH_OPEN_WRITE | BH_OPEN_TRUNCATE));
    BOOST_CHECK(!lock::Contender(path, {}).attempt());
  }
  BOOST_CHECK(!os::remove_path({nullptr, by_directory.c_str()}) && !os::raw::remove(by_directory));
  BOOST_CHECK(!os::rename_path({nullptr, by_directory.c_str()}, (home + "/taken").c_str()));
  BOOST_CHECK(!os::rename_path({nullptr, (home + "/own").c_str()}, by_directory.c_str()));
  BOOST_CHECK(!os::make_directories({nullptr, (home + "/out/a/b").c_str()}, 0700));
  BOOST_CHECK(!os::raw::make_directories(home + "/out/a/b", false));
  BOOST_CHECK(!os::SystemFile::open({nullptr, (home + "/out").c_str()}, BH_OPEN_DIRECTORY));
  BOOST_CHECK(!os::UnixSocket::bind(home + "/out/socket", os::UnixSocket::Type::stream, 0666));
  BOOST_CHECK_EQUAL(names_in(elsewhere), "file");
  BOOST_CHECK_EQUAL(read_file(elsewhere + "/file"), "root's");
}

BOOST_AUTO_TEST_CASE(nor_does_one_whose_directory_is_swapped_for_a_link_meanwhile) {
  std::filesystem::create_directory(home + "/place");
  std::filesystem::create_symlink(elsewhere, home + "/link");
  give_all_to_user();
  const std::jthread swapper([this](const std::stop_token& stop) {
    constexpr unsigned exchange = 2;
    while (!stop.stop_requested()) {
      ::syscall(SYS_renameat2, AT_FDCWD, (home + "/place").c_str(), AT_FDCWD,
                (home + "/link").c_str(), exchange);
      std::this_thread::yield();
    }
  });
  std::array<int, 2> outcomes{};
  while (std::ranges::min(outcomes) < 100) {
    const auto made = os::SystemFile::open({nullptr, (home + "/place/new").c_str()},
                                           BH_OPEN_WRITE | BH_OPEN_CREATE, 0600);
    ++outcomes.at(made ? 1 : 0);
    std::this_thread::yield();
  }
  BOOST_CHECK_EQUAL(names_in(elsewhere), "");
}

BOOST_AUTO_TEST_CASE(a_link_within_what_is_the_users_is_followed) {
  write_file(home + "/dotfiles/credentials", "KEY: old\n");
  open_to_others(home + "/dotfiles/credentials");
  std::filesystem::create_symlink("dotfiles/credentials", home + "/.credentials.yaml");
  give_all_to_user();
  BOOST_CHECK_EQUAL(
      run_command({"doctor", "--fix", "--home", home, "--bundle", elsewhere + "/bundle"}).status,
      0);
  BOOST_CHECK(is_private(home + "/dotfiles/credentials") &&
              status_of(elsewhere + "/bundle").st_uid == 0);
  BOOST_CHECK(lock::Contender(home + "/.credentials.yaml", {}).attempt());
  BOOST_CHECK(os::replace_whole_file({nullptr, (home + "/.credentials.yaml").c_str()}, "", 0600));
  BOOST_CHECK_EQUAL(read_file(home + "/dotfiles/credentials"), "");
  BOOST_CHECK_EQUAL(not_the_users(), "");
}

BOOST_AUTO_TEST_CASE(no_command_changes_what_is_roots_through_a_link_of_either_kind) {
  const std::string roots = elsewhere + "/file";
  write_file(roots, "KEY: roots\n");
  open_to_others(roots);
  write_aged(roots + ".lock", "", 100);
  write_file(elsewhere + "/daemon.json", "{");
  open_to_all(elsewhere + "/daemon.json");
  std::filesystem::create_directories(home + "/storages/session_projcache");
  std::filesystem::create_symlink(elsewhere, home + "/storages/session_projcache/sessions");
  std::filesystem::create_symlink(roots, home + "/.credentials.yaml");
  std::filesystem::create_symlink(roots, home + "/bundle");
  give_all_to_user();
  for (const bool hard : {false, true}) {
    if (hard) {
      remove_file(home + "/.credentials.yaml");
      std::filesystem::create_hard_link(roots, home + "/.credentials.yaml");
    }
    for (std::vector<std::string> words :
         std::vector<std::vector<std::string>>{{"doctor", "--fix", "--bundle", home + "/bundle"},
                                               {"credentials", "set", "KEY", "--allow-exposed"},
                                               {"sessions", "prune", "--damaged"},
                                               {"sessions", "delete", "daemon"}}) {
      words.insert(words.end(), {"--home", home});
      BOOST_CHECK_MESSAGE(run_command(words, {.input = "value\n"}).status == 1,
                          words[0] << words[1]);
    }
    BOOST_CHECK_EQUAL(names_in(elsewhere), "daemon.json file file.lock");
    BOOST_CHECK(read_file(roots) == "KEY: roots\n" && !is_private(roots));
  }
}

BOOST_AUTO_TEST_SUITE_END()

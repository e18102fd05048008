// A plugin's data directory, and the extensions that a host adds. The conformance suite has their
// use by a plugin.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/data.hpp>

#include "boot/scripts.hpp"
#include "config/data_directory.hpp"
#include "plugins/host_extension.h"
#include "plugins/paths.hpp"
#include "support/platform.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(facilities)

BOOST_AUTO_TEST_CASE(the_names_of_data_directories_stay_as_they_are) {
  for (const auto& [id, name] : {std::pair("audit-log_2.x", "audit-log_2.x"),
                                 {"A/b", "%41%2fb"},
                                 {"..", "%2e%2e"},
                                 {"%41", "%2541"},
                                 {"nul.x", "%6eul.x"},
                                 {"com1", "%63om1"},
                                 {"console", "console"},
                                 {"\xc3\xa9", "%c3%a9"}}) {
    BOOST_CHECK_EQUAL(bulkhead::data_directory_of("/h", id), std::string("/h/plugin-data/") + name);
  }
  BOOST_CHECK_EQUAL(bulkhead::data_directory_of("/h", std::string(64, 'a') + std::string(64, 'B')),
                    "/h/plugin-data/" + std::string(64, 'a') + "~c2e437218ccf9d78c83f8af368a306b4");
}

BOOST_AUTO_TEST_CASE(any_id_gets_a_directory_of_its_own_in_the_home) {
  const TemporaryDirectory home;
  TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
  host.add({.id = "plain"});
  const std::string slashes(127, '/');
  const std::vector<std::string> ids{"a",     "A",   "a.",          ".",          "../a",
                                     "a\\:*", "nul", slashes + "a", slashes + "b"};
  bh::Value entries = bh::list();
  for (const std::string& id : ids) {
    entries.push(bh::map({{"id", id}, {"use", "plain"}}));
  }
  host.configure(bh::map({{"plugins", entries}}));
  host.boot();
  for (const std::string& id : ids) {
    const std::string directory = *host.wait(bh::Data(host.context_of(id)).directory());
    BOOST_CHECK_EQUAL(directory.substr(0, directory.rfind('/')),
                      host.context().home() + "/plugin-data");
    BOOST_CHECK(exists(directory) && !exists(directory + "/taken"));
    write_file(directory + "/taken", id);
  }
}

BOOST_AUTO_TEST_CASE(a_data_directory_that_cannot_be_made_says_why) {
  const TestHost homeless;
  CHECK_CONTAINS(homeless.wait(bh::Data(homeless.context()).directory()).error().reason, "no home");
  const TemporaryDirectory home;
  write_file(home / "plugin-data", "");
  const TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
  CHECK_CONTAINS(host.wait(bh::Data(host.context()).directory()).error().reason, "plugin-data");
}

BOOST_AUTO_TEST_CASE(a_wrong_extension_is_refused) {
  const TestHost host;
  const int table = 0;
  const auto add = [&](const std::string& id) {
    return bh_runtime_add_extension(host.raw(), id.c_str(), &table, nullptr);
  };
  const auto load = [&](const char* id, const std::string& library) {
    return bh_runtime_load_extension(host.raw(), id, test_binary(library).c_str(), nullptr);
  };
  for (const char* const id : {"", "fs/1", "gpu", "gpu/1.0"}) {
    BOOST_CHECK_EQUAL(add(id), BH_ERROR_ARGUMENT);
  }
  BOOST_CHECK_EQUAL(add("a." + std::string(127, 'b')), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(load("test.other/1", "host-extension"), BH_ERROR_NOT_FOUND);
  BOOST_CHECK_EQUAL(load(MIRROR_EXT, "probe"), BH_ERROR_UNSUPPORTED);
  BOOST_CHECK_EQUAL(load(MIRROR_EXT, "no-such-library"), BH_ERROR_NOT_FOUND);
  for (int number = 0; number < 256; ++number) {
    BOOST_REQUIRE_EQUAL(add("a.b/" + std::to_string(number)), BH_OK);
  }
  BOOST_CHECK_EQUAL(add("a.b/1"), BH_ERROR_EXISTS);
  BOOST_CHECK_EQUAL(add("a.c/1"), BH_ERROR_OVERFLOW);
  BOOST_CHECK_EQUAL(&host.context().extension<int>("a.b/1"), &table);
  host.boot();
  BOOST_CHECK_EQUAL(add("a.d/1"), BH_ERROR_STATE);
}

BOOST_AUTO_TEST_SUITE_END()

// `sha256`: no other file than the pinned one runs.
#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include "base/sha256.hpp"
#include "os/frozen_file.hpp"
#include "os/library.hpp"
#include "restrictions/layered_host.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(pins)

std::string digest_of_build(const char* build) {
  return fmt::format("{:02x}", fmt::join(sha256(read_file(test_binary(build))), ""));
}

struct PinScene : LayerFiles {
  PinScene() : LayerFiles("", "") { install("risky"); }

  void install(const char* build) {
    write_file(root / "new", read_file(test_binary(build)));
    if (exists(library)) {
      rename_file(library, root / fmt::format("old-{}", ++installed));
    }
    rename_file(root / "new", library);
  }

  void configure(const std::string& keys) const {
    write_file(app, "plugins: [{id: risky, use: risky.so, " + keys + "}]");
  }

  std::string library = root / ("risky" + std::string(os::library_suffix));
  int installed = 0;
};

std::vector<std::string> pin_placements() {
  std::vector<std::string> all{"isolation: none", "isolation: process", "instances: 2"};
  if (!on_windows && !emulated) {
    all.emplace_back("instances: 2, sandbox: {best_effort: true}");
  }
  return all;
}

BOOST_FIXTURE_TEST_CASE(the_pinned_file_runs_in_every_placement, PinScene) {
  for (const std::string& placement : pin_placements()) {
    configure(placement + ", sha256: " + digest_of_build("risky"));
    LayeredHost host(*this);
    host.read().check();
    BOOST_CHECK_EQUAL(cause_of(host, "risky"), "");
    BOOST_CHECK(host.wait(host.begin_change(bh::Change::restart("risky"))));
  }
}

BOOST_FIXTURE_TEST_CASE(another_is_refused_before_its_first_instruction, PinScene) {
  install("crash-on-load");
  for (const std::string& placement : pin_placements()) {
    configure(placement + ", sha256: " + digest_of_build("risky"));
    LayeredHost host(*this);
    host.read().check();
    CHECK_CONTAINS(cause_of(host, "risky"), "is not the file that `sha256` pins: its digest is " +
                                                digest_of_build("crash-on-load"));
  }
}

BOOST_FIXTURE_TEST_CASE(a_cached_manifest_does_not_hide_a_mismatch, PinScene) {
  configure("start: on-demand, isolation: process");
  BOOST_CHECK_EQUAL(run_command({"boot", app, "--once", "--home", home}).status, 0);
  configure("start: on-demand, isolation: process, sha256: " + std::string(64, '0'));
  CHECK_CONTAINS(run_command({"boot", app, "--once", "--home", home}).out, "`sha256` pins");
  const Ended validated = run_command({"validate", app, "--home", home});
  BOOST_CHECK_EQUAL(validated.status, 1);
  CHECK_CONTAINS(validated.out, "`sha256` pins");
}

BOOST_FIXTURE_TEST_CASE(what_is_checked_is_what_is_loaded, PinScene) {
  const std::unique_ptr<os::FrozenFile> frozen = *os::FrozenFile::open(library, 1 << 30);
  // Windows refuses the write.
  static_cast<void>(
      bh::detail::result_of([&] { write_file(library, read_file(test_binary("risky-2"))); }));
  BOOST_CHECK(frozen->content() == read_file(test_binary("risky")));
  const auto entry =
      reinterpret_cast<bh_plugin_entry_fn>(*frozen->load_function(library, "bh_plugin_entry"));
  BOOST_CHECK_EQUAL(
      entry()->version,
      run_command({"describe", test_binary("risky"), "--json"}).json()["version"].string());
}

BOOST_AUTO_TEST_CASE(two_pinned_libraries_in_the_host_are_two) {
  TestHost host;
  host.boot_yaml(
      fmt::format("plugins: [{{id: a, use: {}, sha256: {}}}, {{id: b, use: {}, sha256: {}}}]",
                  quoted_binary("risky"), digest_of_build("risky"), quoted_binary("shelf"),
                  digest_of_build("shelf")));
  BOOST_CHECK_EQUAL(host.plugin("a")["manifest"]["id"].string(), "risky");
  BOOST_CHECK_EQUAL(host.plugin("b")["manifest"]["id"].string(), "shelf");
}

BOOST_FIXTURE_TEST_CASE(an_upgrade_needs_the_new_digest, PinScene) {
  configure("isolation: process, sha256: " + digest_of_build("risky"));
  LayeredHost host(*this);
  host.read().check();
  const bh::Value before = host.plugin("risky")["version"];
  install("risky-2");
  CHECK_CONTAINS(host.wait(host.upgrade("risky")).error().reason, "`sha256` pins");
  BOOST_CHECK(host.state("risky") == "active" && host.plugin("risky")["version"] == before);
  configure("isolation: process, sha256: " + digest_of_build("risky-2"));
  BOOST_CHECK(host.wait(host.begin_change(bh::Change::upgrade("risky", {{.path = app}}))));
  BOOST_CHECK(host.state("risky") == "active" && host.plugin("risky")["version"] != before);
}

BOOST_FIXTURE_TEST_CASE(no_slip_or_fallback_takes_a_pin_away, PinScene) {
  configure("required: true, isolation: process");
  const std::string other = digest_of_build("risky-2");
  for (const std::string& keys : {"sha256: " + other, "sha256: " + other.substr(1),
                                  "sha265: " + other, std::string("sha256: ")}) {
    write_file(user, "plugins: [{id: risky, " + keys + "}]\n");
    LayeredHost host(*this);
    static_cast<void>(host.read());
    BOOST_CHECK_MESSAGE(host.running().empty(), keys);
  }
}

BOOST_FIXTURE_TEST_CASE(a_digest_may_be_in_upper_case_and_a_later_layer_may_lift_it, PinScene) {
  std::string digest = digest_of_build("risky");
  std::ranges::transform(digest, digest.begin(), [](char letter) { return std::toupper(letter); });
  configure("isolation: process, sha256: " + digest);
  BOOST_CHECK_EQUAL(run_command({"validate", app}).status, 0);
  install("risky-2");
  BOOST_CHECK_EQUAL(run_command({"validate", app, "--set", "risky.sha256=off"}).status, 0);
}

BOOST_FIXTURE_TEST_CASE(only_a_file_of_use_can_be_pinned, PinScene) {
  for (const char* const code : {"use: drill", "run: [node]"}) {
    write_file(app,
               fmt::format("plugins: [{{id: a, {}, sha256: {}}}]", code, std::string(64, 'a')));
    CHECK_CONTAINS(LayeredHost(*this).read().error().reason, "pins the file of `use`");
  }
}

BOOST_AUTO_TEST_SUITE_END()

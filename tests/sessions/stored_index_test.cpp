// The index as a release stored it. An index is only a hint, so a boot would hide a failure here.
#include <boost/test/unit_test.hpp>

#include "session-cache/scanning/index.hpp"
#include "sessions/session_host.hpp"

BOOST_AUTO_TEST_CASE(the_index_of_the_first_release_is_read) {
  using namespace bulkhead;
  const test::SessionHome home;
  test::write_file(home.index(), test::read_file(test::source("tests/formats/1.0.0/index")));

  sessions::Catalog known;
  const test::TestHost host;
  const auto read = [&](bh::Job job) {
    bh::JobFiles disk(job);
    return read_index(disk, sessions::read_settings(bh::map(), home.path()), known);
  };
  host.wait(bh::Jobs(host.context()).run(read, {.descriptors = 1})).check();

  // The version that the sample's one record had.
  sessions::VersionCheck probe{"sample",
                               {{65024, 10969139, 224, 1798202449878035516, 1798202449882035516}}};
  known.confirm(known.ticket(), {&probe, 1});
  BOOST_CHECK(probe.confirmed);
  std::string summaries;
  known.list({}, true, [&](const sessions::Row& row) {
    BOOST_CHECK_EQUAL(row.position.time, 1770000000000);
    summaries += row.summary;
    return true;
  });
  BOOST_CHECK(test::contains(summaries, "A sample"));
}

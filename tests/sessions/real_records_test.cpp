// Records as other programs and editors really save them.
#include <boost/test/unit_test.hpp>

#include "sessions/session_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

constexpr std::size_t largest_record = std::size_t{32} * 1024 * 1024;

std::string record_with(std::string_view text) {
  return R"({"identity":{"createdAt":1},"text":")" + std::string(text) + "\"}";
}

std::string document_with(std::string_view stamp, std::string_view text = "") {
  return "{\"version\":" + std::string(stamp) + ",\"record\":" + record_with(text) + "}\n";
}

std::string single_file_with(std::string_view stamp, std::string_view text = "") {
  return R"({"unit":{"version":)" + std::string(stamp) + R"(},"tables":{"sessions":{"a":)" +
         record_with(text) + "}}}";
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(real_session_records, SessionHome)

BOOST_AUTO_TEST_CASE(a_bom_and_a_stamp_with_a_point_change_nothing) {
  write_file(file_of("bom"), "\xEF\xBB\xBF" + document_with("7"));
  write_file(file_of("both"), "\xEF\xBB\xBF" + document_with("7.0", "\\ud83d"));
  write_file(file_of("point"), document_with("7.0"));
  write_file(file_of("fraction"), document_with("7.5"));
  write_file(file_of("newer"), document_with("8.0"));
  const SessionHost host(*this);
  BOOST_CHECK_EQUAL(host.ids(), "bom both point");
  BOOST_CHECK(host.count("corrupt") == 1 && host.count("unsupported") == 1);
  BOOST_CHECK(*host.get("bom") == *parse_json(document_with("7")));
  BOOST_CHECK(host.put("copy", host.get("both")->set("version", 7.0)));
}

BOOST_AUTO_TEST_CASE(nor_do_they_in_the_single_file) {
  write_file(single_file(), "\xEF\xBB\xBF" + single_file_with("7.0", "kept"));
  const SessionHost host(*this);
  BOOST_CHECK_EQUAL((*host.get("a"))["record"]["text"].string(), "kept");
  host.put("b", session_record("b", 0)).check();
  BOOST_CHECK_EQUAL(SessionHost(*this).ids(), "a b");
}

BOOST_AUTO_TEST_CASE(a_record_of_32_mib_is_loaded_unpacked_read_and_written,
                     *skipped_if(thread_sanitized,
                                 "it takes minutes, on the threads that a small record uses too")) {
  const std::string text(largest_record - document_with("7").size(), 'x');
  write_file(single_file(), single_file_with("7", text));
  const SessionHost host(*this);
  BOOST_CHECK_EQUAL(host.ids(), "a");
  host.put("b", *host.get("a")).check();
  BOOST_CHECK(read_file(file_of("a")) == document_with("7", text));
  BOOST_CHECK((*host.get("b"))["record"]["text"].string() == text);

  write_file(file_of("c"), document_with("7", text + "x"));
  const SessionHost again(*this);
  BOOST_CHECK_EQUAL(again.ids(), "a b");
  BOOST_CHECK_EQUAL(again.count("unreadable"), 1);
}

BOOST_AUTO_TEST_CASE(a_record_past_the_limit_is_unpacked_whole_with_one_descriptor) {
  const std::string text(600'000, 'x');
  write_file(single_file(), single_file_with("7", text));
  SessionHost(*this, bh::map({{"max_record_bytes", 1024}}), bh::map({{"reserve", 1}, {"limit", 1}}))
      .put("b", session_record("b", 0))
      .check();
  BOOST_CHECK((*SessionHost(*this).get("a"))["record"]["text"].string() == text);
}

BOOST_AUTO_TEST_CASE(a_lower_limit_holds_for_indexed_records_too) {
  write_file(file_of("a"), document_with("7", std::string(2000, 'x')));
  let_files_settle();
  BOOST_CHECK_EQUAL(SessionHost(*this).count("loaded"), 1);
  BOOST_CHECK_EQUAL(SessionHost(*this, bh::map({{"max_record_bytes", 1024}})).count("unreadable"),
                    1);
}

BOOST_AUTO_TEST_SUITE_END()

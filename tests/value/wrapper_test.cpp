#include <boost/test/unit_test.hpp>

#include <algorithm>

#include "base/result.hpp"

BOOST_AUTO_TEST_SUITE(value_wrapper)

BOOST_AUTO_TEST_CASE(builds_and_reads_nested_values) {
  const bh::Value person = bh::map({{"name", "Ada"}, {"tags", bh::list({1, 2.5, nullptr, true})}});
  BOOST_CHECK_EQUAL(person["name"].string(), "Ada");
  BOOST_CHECK_EQUAL(person["tags"].at(0).integer_or(0), 1);
  BOOST_CHECK_EQUAL(person["tags"].at(1).double_or(0), 2.5);
  BOOST_CHECK(person["tags"].at(3).bool_or(false));
  BOOST_CHECK(person["absent"]["deeper"].at(7).is_null());
  BOOST_CHECK_EQUAL(bh_string_or(bh_find(person.raw(), "name"), ""), "Ada");
}

BOOST_AUTO_TEST_CASE(copies_are_independent) {
  bh::Value numbers;
  for (int number = 0; number < 100; ++number) {
    numbers.push(number);
  }
  bh::Value original = bh::map({{"numbers", numbers}});
  const bh::Value copy = original;
  original.set("numbers", "gone");
  BOOST_CHECK_EQUAL(copy["numbers"].at(99).integer_or(0), 99);
  BOOST_CHECK(copy != original);
}

BOOST_AUTO_TEST_CASE(equality_ignores_the_order_of_members) {
  BOOST_CHECK(bh::map({{"a", 1}, {"b", 2}}) == bh::map({{"b", 2}, {"a", 1}}));
  BOOST_CHECK(bh::map({{"a", nullptr}}) != bh::map({{"b", nullptr}}));
  BOOST_CHECK(bh::Value(1) != bh::Value(1.0));
}

// Searching for each key would take 2 * 10^10 comparisons here, far past the test's timeout.
BOOST_AUTO_TEST_CASE(large_maps_compare_in_any_order) {
  constexpr int size = 200'000;
  bh::Value rising;
  bh::Value falling;
  for (int number = 0; number < size; ++number) {
    rising.add(std::to_string(number), number);
    falling.add(std::to_string(size - 1 - number), size - 1 - number);
  }
  BOOST_CHECK(rising == bh::Value(rising));
  BOOST_CHECK(rising == falling);
  falling.set("77", 78);
  BOOST_CHECK(rising != falling);
}

BOOST_AUTO_TEST_CASE(equality_is_symmetric_when_a_key_repeats) {
  const bh::Value twice = bh::map({{"a", 1}, {"a", 1}});
  const bh::Value once = bh::map({{"b", 2}, {"a", 1}});
  BOOST_CHECK(twice != once);
  BOOST_CHECK(once != twice);
}

BOOST_AUTO_TEST_CASE(a_loop_over_a_part_of_a_temporary_has_its_own_copy) {
  const auto report = [] { return bh::map({{"plugins", bh::list({bh::map({{"id", "a"}})})}}); };
  const auto reply = [&] { return bh::Result<bh::Value>(report()); };
  // Each new value would reuse the memory of a freed one.
  const auto other = [] { return bh::map({{"xxxxxxx", bh::list({bh::map({{"xx", "x"}})})}}); };
  std::string seen;
  for (const bh::View plugin : report()["plugins"].items()) {
    const bh::Value noise = other();
    seen += plugin["id"].string();
  }
  for (const bh_member& member : (*reply())["plugins"].at(0).members()) {
    const bh::Value noise = other();
    seen += bh::View(member.key).string();
  }
  for (const bh_member& member : reply()->members()) {
    const bh::Value noise = other();
    seen += bh::View(member.key).string();
  }
  BOOST_CHECK_EQUAL(seen, "aidplugins");
  const auto id_of = [](bh::View plugin) { return plugin["id"].string(); };
  BOOST_CHECK(bh::View(*std::ranges::find(report()["plugins"].items(), "a", id_of)).is(BH_MAP));
}

BOOST_AUTO_TEST_CASE(a_long_reason_is_cut_between_characters) {
  std::string reason;
  while (reason.size() < 2000) {
    reason += "é";
  }
  const bh_error raw = bh::Error{BH_ERROR_IO, reason}.raw();
  BOOST_CHECK_EQUAL(bh::Error::from(raw).reason, reason.substr(0, 1014));
}

BOOST_AUTO_TEST_CASE(reading_a_failed_result_throws_its_error) {
  const bh::Result<int> result = bh::Error{BH_ERROR_BUSY, "held"};
  BOOST_CHECK_EQUAL(result.status(), BH_ERROR_BUSY);
  BOOST_CHECK_THROW(static_cast<void>(*result), bh::Exception);
}

BOOST_AUTO_TEST_CASE(an_unsigned_integer_never_turns_negative) {
  constexpr std::uint64_t largest = INT64_MAX;
  BOOST_CHECK_EQUAL(bh::Value(largest).integer_or(0), INT64_MAX);
  BOOST_CHECK_EQUAL(bh::Value(INT64_MIN).integer_or(0), INT64_MIN);
  BOOST_CHECK_THROW(bh::list({largest + 1}), bh::Exception);
  BOOST_CHECK_THROW(bh::list({std::optional(UINT64_MAX)}), bh::Exception);
}

BOOST_AUTO_TEST_SUITE_END()

// The index of topics, against a std::map.
#include <boost/test/unit_test.hpp>

#include <map>
#include <random>

#include "services/topic_index.hpp"

BOOST_AUTO_TEST_SUITE(topic_index)

BOOST_AUTO_TEST_CASE(each_topic_is_found_in_its_place_until_it_is_removed) {
  for (const unsigned names : {12U, 40U, 700U}) {
    std::mt19937 random(names);
    bulkhead::TopicIndex index;
    std::map<std::string, bulkhead::Topic*> model;
    int wrong = 0;
    for (int step = 0; step < 20'000; ++step) {
      const std::string name = std::to_string(random() % names);
      bulkhead::Topic*& expected = model[name];
      wrong += index.find(name) != expected ? 1 : 0;
      const bool is_emptying = step / 5000 % 2 == 1;
      if (!is_emptying && random() % 4 != 0) {
        bulkhead::Topic& topic = index.find_or_add(name);
        wrong += topic.name != name || (expected != nullptr && expected != &topic) ? 1 : 0;
        expected = &topic;
      } else if (expected != nullptr) {
        index.remove(*std::exchange(expected, nullptr));
      }
    }
    BOOST_CHECK_EQUAL(wrong, 0);
  }
}

BOOST_AUTO_TEST_SUITE_END()

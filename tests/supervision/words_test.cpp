// What a plugin hands the host is bounded, and can neither hide nor imitate what others say.
#include <boost/test/unit_test.hpp>
#include <bulkhead/ext/report.h>

#include "isolation/probe_host.hpp"
#include "log/journal.hpp"
#include "loop/loop.hpp"
#include "support/platform.hpp"

#ifndef _WIN32
#include "sandbox/preconditions.hpp"
#endif

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

struct TwoSpeakers : TestHost {
  TwoSpeakers() {
    add({.id = "plain"});
    boot_yaml("plugins: [{id: a, use: plain}, {id: b, use: plain}]");
  }

  const bh_report_ext& extension = context().extension<bh_report_ext>(BH_EXT_REPORT);
};

} // namespace

BOOST_AUTO_TEST_SUITE(words_of_plugins)

BOOST_FIXTURE_TEST_CASE(a_concealed_text_is_hidden_in_that_plugins_words_alone, TwoSpeakers) {
  context_of("a").conceal("payments");
  for (const std::string id : {"a", "b"}) {
    const bh::Context context = context_of(id);
    context.log(BH_LOG_ERROR, "logs payments");
    context.add_event("said", "tells payments");
    context.set_details(bh::map({{"summary", "shows payments"}}));
    context.set_degraded(Error{BH_ERROR_IO, "lacks payments"});
    const std::string word = id == "a" ? "[secret]" : "payments";
    CHECK_CONTAINS(logged(), (id + ": logs ").append(word));
    BOOST_CHECK_EQUAL(events_of(report(), "said").back()["message"].string(), "tells " + word);
    BOOST_CHECK_EQUAL(plugin(id)["details"]["summary"].string(), "shows " + word);
    BOOST_CHECK_EQUAL(plugin(id)["cause"]["message"].string(), "lacks " + word);
    context.give_up({BH_ERROR_FAILED, "lost payments"});
    wait_for([&] { return state(id) == "failed"; });
    BOOST_CHECK_EQUAL(plugin(id)["cause"]["message"].string(), "lost " + word);
  }
}

BOOST_AUTO_TEST_CASE(nor_does_an_isolated_plugin_hide_what_the_runtime_says_of_it) {
  const ProbeHost host("isolation: process, restart: never");
  host.ask("speak", bh::map({{"secret", "it crashed"}})).check();
  host.ask("print", bh::Value("it crashed, it says")).check();
  host.wait_for([&] { return contains(host.logged(), "p: [secret], it says"); });
  BOOST_CHECK(!host.ask("abort"));
  host.await_state("failed");
  const Value cause = host.plugin("p")["cause"];
  BOOST_CHECK(cause["message"].string().starts_with("it crashed with"));
  CHECK_CONTAINS(cause["message"].string(), "[secret], it says");
  CHECK_CONTAINS(host.logged(), "\n: plugin p: it crashed with");
  BOOST_CHECK_EQUAL(events_of(host.report(), "spoke").at(0)["author"].string(), "plugin");
  BOOST_CHECK_EQUAL(events_of(host.report(), "plugin_failed").at(0)["author"].string(), "runtime");
}

BOOST_AUTO_TEST_CASE(what_credentials_knows_is_hidden_everywhere_wherever_it_runs) {
  for (const std::string where : {"isolation: none", "isolation: process"}) {
    const TemporaryDirectory home;
    write_file(home / ".credentials.yaml", "KEY: known-to-all\n");
    TestHost host({.home = home.path()});
    host.add({.id = "plain"});
    host.boot_yaml("plugins: [{id: a, use: plain}, {id: vault, use: credentials, " + where + "}]");
    host.context_of("a").log(BH_LOG_ERROR, "it is known-to-all");
    CHECK_CONTAINS(host.logged(), "a: it is [secret]\n");
  }
}

#ifndef _WIN32
BOOST_AUTO_TEST_CASE(a_sandboxed_plugin_cannot_blank_out_its_denials, *needs_landlock(1)) {
  const ProbeHost host("isolation: process, sandbox: {provides: probe}");
  for (const char* const word : {"mirror", "sandbox", "call "}) {
    host.ask("speak", bh::map({{"secret", word}})).check();
  }
  BOOST_CHECK(!host.ask("relay", yaml("{service: mirror, method: echo}")));
  for (const std::string& text : {host.logged(), host.report_text()}) {
    CHECK_CONTAINS(text, "its sandbox does not let it call mirror");
  }
  BOOST_CHECK_EQUAL(host.plugin("p")["sandbox"]["denials"].at(0)["what"].string(), "call mirror");
}

BOOST_AUTO_TEST_CASE(sandboxed_credentials_still_hide_their_secrets_everywhere,
                     *needs_landlock(1)) {
  const TemporaryDirectory home;
  write_file(home / ".credentials.yaml", "KEY: known-to-all\n");
  TestHost host({.home = home.path()});
  host.add({.id = "plain"});
  host.boot_yaml(
      "plugins: [{id: a, use: plain}, {id: credentials, use: credentials, isolation: process,"
      " sandbox: {write: $BULKHEAD_HOME/.credentials.yaml}}]");
  host.context_of("a").log(BH_LOG_ERROR, "it is known-to-all");
  CHECK_CONTAINS(host.logged(), "a: it is [secret]\n");
}
#endif

BOOST_FIXTURE_TEST_CASE(concealed_texts_are_bounded_for_each_plugin, TwoSpeakers) {
  const auto conceal = [&](const std::string& id, const std::string& text) {
    return extension.conceal(context_of(id).raw(), text.data(),
                             static_cast<std::uint32_t>(text.size()));
  };
  BOOST_CHECK_EQUAL(conceal("a", std::string(3 << 20, 'x')), BH_ERROR_OVERFLOW);
  int count = 0;
  while (count < 200'000 && conceal("a", std::to_string(count) + std::string(100, '-')) == BH_OK) {
    ++count;
  }
  BOOST_CHECK(count > 10'000 && count < 200'000);
  BOOST_CHECK_EQUAL(conceal("b", "its own"), BH_OK);
}

BOOST_FIXTURE_TEST_CASE(a_long_message_is_cut_but_not_inside_a_secret, TwoSpeakers) {
  std::string secret;
  for (int number = 100; secret.size() < 300; ++number) {
    secret += "Q" + std::to_string(number);
  }
  context().conceal(secret);
  for (std::size_t before = 65'000; before < 66'000; before += 37) {
    context_of("a").log(BH_LOG_ERROR,
                        secret + std::string(before - 300, '.').append(secret).append(9000, '.'));
  }
  BOOST_CHECK(!contains(logged(), "Q") && contains(logged(), "... (cut; it had 74300 bytes)\n"));
  BOOST_CHECK_LT(logged().size(), 28U * 65'600);
}

BOOST_FIXTURE_TEST_CASE(a_flood_of_events_pushes_out_only_the_flooders_own, TwoSpeakers) {
  const auto flood = [&] {
    for (int number = 0; number < 500; ++number) {
      context_of("a").add_event("noise" + std::to_string(number), "more");
    }
  };
  flood();
  context_of("b").add_event("rare", "once");
  context_of("b").give_up({BH_ERROR_FAILED, "it is over"});
  wait_for([&] { return state("b") == "failed"; });
  flood();
  BOOST_CHECK_EQUAL(events_of(report(), "rare").size(), 1U);
  BOOST_CHECK_EQUAL(events_of(report(), "plugin_failed").size(), 1U);
  BOOST_CHECK_EQUAL(events_of(report(), "noise0").size(), 1U);
  BOOST_CHECK_EQUAL(report()["events_dropped"].integer_or(0), 1001 - 256);
  CHECK_CONTAINS(report_text(), "a says: more");
  BOOST_CHECK_EQUAL(extension.add_event(context_of("a").raw(), "sandbox_denied", "forged"),
                    BH_ERROR_ARGUMENT);
}

BOOST_AUTO_TEST_CASE(so_does_a_flood_of_the_runtimes_events_that_a_plugin_provokes) {
  Loop loop;
  Log log(nullptr, BH_LOG_INFO);
  Journal journal(loop.timers(), log, nullptr, [] {});
  for (int number = 0; number < 1000; ++number) {
    journal.add(BH_LOG_INFO, number == 100 ? "sandbox_denied" : "lock_recovered", "p", "");
  }
  BOOST_CHECK_EQUAL(std::ranges::count(journal.events(), "sandbox_denied", &Journal::Event::code),
                    1);
  for (int number = 0; number < 1000; ++number) {
    journal.add(BH_LOG_INFO, "plugin_failed", std::to_string(number), "");
  }
  BOOST_CHECK(journal.events().size() == 256 && journal.events().back().plugin == "999");
}

BOOST_AUTO_TEST_SUITE_END()

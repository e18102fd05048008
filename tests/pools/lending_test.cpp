// Files in calls. A plugin must find them the same in the host, isolated and in a sandbox.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/spawn.hpp>

#include <thread>

#include "pools/risky_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(lending)

std::vector<std::string> places_to_lend_to() {
  std::vector<std::string> places = kinds_of_pool();
  places.emplace_back("isolation: none");
  return places;
}

std::int64_t descriptors_in_use(const RiskyHost& host) {
  return host.report()["descriptors"]["in_use"].integer_or(-1);
}

BOOST_AUTO_TEST_CASE(a_receiver_gets_the_access_that_was_lent_and_a_position_of_its_own) {
  for (const std::string& place : places_to_lend_to()) {
    BOOST_TEST_CONTEXT(place) {
      RiskyHost host(place);
      const bh::File file = host.open("page", "content", BH_OPEN_READ | BH_OPEN_WRITE);
      const std::int64_t before = descriptors_in_use(host);
      const auto text_of = [&](const char* act, std::uint32_t access, const char* text = "") {
        return std::string(
            (*host.call("risky", act, host.lending(file, access).add("text", text)))["text"]
                .string());
      };
      BOOST_CHECK_EQUAL(text_of("read", BH_LEND_READ), "content");
      BOOST_CHECK_EQUAL(text_of("read", BH_LEND_READ), "content");
      BOOST_CHECK_EQUAL(text_of("read", BH_LEND_WRITE), "");
      BOOST_CHECK_EQUAL(text_of("write", BH_LEND_READ, "no"), "");
      BOOST_CHECK_EQUAL(text_of("write", BH_LEND_WRITE, "CON"), "CON");
      BOOST_CHECK_EQUAL(read_file(host.home / "page"), "CONtent");

      bh_lent_file later = *host.lending(file)["file"].file();
      later.position = 3;
      later.retain = later.release = nullptr;
      const bh::Value arguments = bh::map({{"file", bh::View(bh_lend(&later))}});
      BOOST_CHECK_EQUAL((*host.call("risky", "read", arguments))["text"].string(), "tent");
      BOOST_CHECK_EQUAL(descriptors_in_use(host), before);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_reply_lends_a_file_that_its_value_keeps_open) {
  for (const std::string& place : places_to_lend_to()) {
    RiskyHost host(place);
    const std::int64_t before = descriptors_in_use(host);
    bh::Value reply = *host.call("risky", "echo", host.lending(host.open("page", "content")));
    host.pass(10);
    BOOST_CHECK_EQUAL(descriptors_in_use(host), before + 1);
    BOOST_CHECK_EQUAL(*host.wait(bh::Lending(host.context()).open(reply["file"]).read(0, 99)),
                      "content");
    std::thread([&] { reply = {}; }).join();
    host.wait_for([&] { return descriptors_in_use(host) == before; });
  }
}

struct Opener {
  Opener(bh::Context its_context, bh::View) : context(its_context) {}
  static bh::Methods<Opener> methods() { return {{"open", &Opener::open}}; }

  [[nodiscard]] bh::Task<bh::LentFile> open(std::string path) const {
    bh::File file = *co_await bh::Files(context).open(path, BH_OPEN_READ);
    co_return bh::Lending(context).lend(std::move(file));
  }

  bh::Context context;
};

BOOST_AUTO_TEST_CASE(a_reply_can_own_its_file_and_reaches_only_callers_that_know_files) {
  static const bh::Manifest<Opener> opener({.id = "opener", .provides = {{"opener"}}});
  static const bh_context* old_context = nullptr;
  bh_plugin old{};
  old.size = sizeof old;
  old.abi_version = 2;
  old.id = "old";
  old.create = [](const bh_context* context, const bh_value*, void**, bh_error*) -> bh_status {
    old_context = context;
    return BH_OK;
  };
  const TemporaryDirectory folder;
  write_file(folder / "page", "content");
  const bh::Value path = folder / "page";
  TestHost host;
  host.add_plugin(opener.raw());
  host.add_plugin(&old);
  host.boot_yaml("plugins: [{id: opener, use: opener}, {id: old, use: old}]");
  BOOST_CHECK_EQUAL(
      *host.wait(bh::Lending(host.context()).open(*host.call("opener", "open", path)).read(0, 99)),
      "content");
  BOOST_CHECK_EQUAL(host.wait(bh::Context(old_context).call("opener", "open", path)).status(),
                    BH_ERROR_UNSUPPORTED);
  host.wait_for([&] { return host.report()["descriptors"]["in_use"].integer_or(-1) == 0; });

  bh_host_options options{};
  options.size = sizeof options;
  bh_runtime* runtime = nullptr;
  bh::Host::attempt(bh_runtime_create, &options, &runtime).check();
  bh::Host::attempt(bh_runtime_add_plugin, runtime, opener.raw()).check();
  bh::Host::attempt(bh_runtime_configure, runtime,
                    yaml("plugins: [{id: opener, use: opener}]").raw())
      .check();
  bh::Host::attempt(bh_runtime_start, runtime).check();
  bh_runtime_run(runtime, BH_PHASE_BOOTED);
  bh_value* reply = nullptr;
  BOOST_CHECK_EQUAL(
      bh_runtime_call(runtime, "opener", "open", path.raw(), BH_FOREVER, &reply, nullptr),
      BH_ERROR_UNSUPPORTED);
  bh_runtime_destroy(runtime);
}

BOOST_AUTO_TEST_CASE(another_thread_may_close_its_file_as_soon_as_it_has_begun_the_call) {
  RiskyHost host("isolation: process");
  std::optional<bh::Result<bh::Value>> outcome;
  {
    const bh::File file = host.open("page", "content");
    host.begin_call("risky", "read", host.lending(file), [&](const bh::Result<bh::View>& reply) {
      outcome = reply ? bh::Result<bh::Value>(bh::Value(*reply)) : reply.error();
    });
  }
  host.wait_for([&] { return outcome.has_value(); });
  BOOST_CHECK_EQUAL((*outcome.value())["text"].string(), "content");
}

BOOST_AUTO_TEST_CASE(a_file_that_is_kept_counts_against_the_quota_until_the_plugin_ends) {
  for (const std::string& place : places_to_lend_to()) {
    RiskyHost host("heartbeat_timeout: 1s, " + place);
    const std::int64_t before = descriptors_in_use(host);
    host.call("risky", "keep", host.lending(host.open("page", "content"))).check();
    BOOST_CHECK_EQUAL((*host.ask("read_kept"))["text"].string(), "content");
    host.wait_for([&] { return host.plugin("risky")["fds"]["in_use"].integer_or(0) == 1; });
    if (!address_sanitized) { // the plugin leaks the struct on purpose
      host.wait(host.begin_change(bh::Change::restart("risky"))).check();
    } else {
      host.ask("keep").check();
    }
    host.wait_for([&] { return descriptors_in_use(host) == before; });
  }
}

BOOST_AUTO_TEST_CASE(a_job_keeps_its_file_when_the_call_is_abandoned) {
  RiskyHost host("isolation: none");
  const bh::File file = host.open("late", "", BH_OPEN_WRITE);
  bh::Value arguments = host.lending(file, BH_LEND_WRITE);
  arguments.add("text", "mine").add("ms", 300).add("job", true);
  BOOST_CHECK_EQUAL(host.call("risky", "write", arguments, 50).status(), BH_ERROR_TIMEOUT);
  const bh::File other = host.open("other", "", BH_OPEN_WRITE); // it would get the same number
  host.wait_for([&] { return host.plugin("risky")["fds"]["in_use"].integer_or(1) == 0; });
  BOOST_CHECK_EQUAL(read_file(host.home / "late") + "," + read_file(host.home / "other"), "mine,");
  CHECK_CONTAINS(host.plugin("risky")["usage"]["failed_calls"].at(0)["files"].at(0).string(),
                 "late");
}

BOOST_AUTO_TEST_CASE(many_calls_wait_for_the_receivers_descriptors) {
  for (const std::string& place : places_to_lend_to()) {
    RiskyHost host("fds: {limit: 6}, " + place);
    const bh::File file = host.open("page", "content");
    for (int count = 0; count < 40; ++count) {
      host.begin("read", host.lending(file).add("job", true));
    }
    for (const auto& outcome : host.collect()) {
      BOOST_REQUIRE_MESSAGE(outcome, reason_of(outcome));
      BOOST_CHECK_EQUAL((*outcome)["text"].string(), "content");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_receiver_without_room_fails_that_call_alone) {
  for (const std::string& place : places_to_lend_to()) {
    RiskyHost host("fds: {limit: 1}, " + place);
    const bh::File file = host.open("page", "content");
    const bh::Result<bh::Value> outcome =
        host.call("risky", "read", host.lending(file).add("second", host.lending(file)));
    BOOST_CHECK_EQUAL(outcome.status(), BH_ERROR_QUOTA);
    CHECK_CONTAINS(outcome.error().fix, "fds.limit");
    BOOST_CHECK_EQUAL((*host.call("risky", "read", host.lending(file)))["text"].string(),
                      "content");
  }
}

BOOST_AUTO_TEST_CASE(a_lent_file_becomes_a_workers_stdin) {
  RiskyHost host;
  host.add({.id = "shouter", .provides = {{"shouter", 1, BH_SERVICE_TAKES_FILES}}},
           {.serve = [](bh::Context context, const bh::Call& call) {
             const bh::Lending lending(context);
             const auto files = std::make_shared<std::pair<bh::File, bh::File>>(
                 lending.open(call.arguments["in"]), lending.open(call.arguments["out"]));
             bh::Spawner(context)
                 .start({.arguments = {test_binary("worker"), "shout"},
                         .descriptors = {{0, BH_CHILD_RESOURCE, files->first.handle()},
                                         {1, BH_CHILD_RESOURCE, files->second.handle()}}})
                 .then([request = call.request, files](bh::Result<bh::Child> child) {
                   const auto worker = std::make_shared<bh::Child>(std::move(*child));
                   worker->wait().then([worker, request](const bh::Result<bh_exit>& ending) {
                     request.reply(ending->status);
                   });
                 });
           }});
  host.boot_yaml("plugins: [{id: shouter, use: shouter}]");
  const bh::File input = host.open("in", "quiet");
  const bh::File output = host.open("out", "", BH_OPEN_WRITE);
  const bh::Lending lending(host.context());
  const bh::Value arguments =
      bh::map({{"in", lending.lend(input)}, {"out", lending.lend(output, BH_LEND_WRITE)}});
  BOOST_CHECK_EQUAL(host.call("shouter", "run", arguments)->integer_or(-1), 0);
  BOOST_CHECK_EQUAL(read_file(host.home / "out"), "QUIET");
}

BOOST_AUTO_TEST_CASE(a_plugin_that_knows_nothing_of_files_never_sees_one) {
  for (const char* const place : {"none", "process"}) {
    RiskyHost host;
    host.boot_yaml(fmt::format("plugins: [{{id: old, use: {}, isolation: {}}}]",
                               quoted_binary("counter"), place));
    const bh::Result<bh::Value> outcome =
        host.call("counter", "who", host.lending(host.open("page", "")));
    BOOST_CHECK_EQUAL(outcome.status(), BH_ERROR_UNSUPPORTED);
    CHECK_CONTAINS(reason_of(outcome), "takes no lent files");
  }
}

BOOST_AUTO_TEST_CASE(misuse_is_refused_with_its_cause) {
  RiskyHost host("isolation: none");
  const bh::File file = host.open("page", "content");
  const std::int64_t before = descriptors_in_use(host);
  const auto refusal_of = [&](const bh::Value& arguments) {
    return reason_of(host.call_from_any_thread("risky", "read", arguments));
  };
  CHECK_CONTAINS(refusal_of(host.lending(file, BH_LEND_WRITE)), "is not open for writing");
  CHECK_CONTAINS(refusal_of(host.lending(file, 0)), "for reading, for writing or for both");
  CHECK_CONTAINS(refusal_of(bh::list({host.lending(file), bh::lend(999'996)})), "is not open");
  const bh::File folder =
      *host.wait(bh::Files(host.context()).open(host.home.path(), BH_OPEN_DIRECTORY));
  CHECK_CONTAINS(refusal_of(host.lending(folder)), "only a regular file");
  bh::Value many;
  for (unsigned count = 0; count <= BH_VALUE_MAX_FILES; ++count) {
    many.push(host.lending(file));
  }
  CHECK_CONTAINS(refusal_of(many), "more than 16 files");
  BOOST_CHECK_THROW(host.context().publish("topic", host.lending(file)), bh::Exception);
  BOOST_CHECK_THROW(static_cast<void>(bh::Host::to_json(host.lending(file))), bh::Exception);
  BOOST_CHECK_EQUAL(descriptors_in_use(host), before + 1); // the folder
}

BOOST_AUTO_TEST_SUITE_END()

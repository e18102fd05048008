// Structs that list their fields once, and interfaces that are declared once.
#include <boost/test/unit_test.hpp>

#include <cmath>

#include "boot/scripts.hpp"
#include "config/sandbox_grants.hpp"
#include "plugins/paths.hpp"
#include "plugins/shelf.hpp"
#include "supervisor/manifest/manifest.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(typed_interfaces)

BH_ENUM(Colour, red, dark_blue);

struct Tree {
  std::string label = "a \"b\"\n";
  std::vector<Tree> children;
  void fields(bh::Fields& field) {
    field.optional("label", label, {.about = "Its\\name.", .least = 1, .most = 6});
    field.optional("children", children);
  }
};

struct Everything {
  bool flag = false;
  std::int8_t small = 0;
  std::uint64_t large = 0;
  double real = 0;
  bh::Bytes bytes;
  Colour colour = Colour::red;
  std::optional<Colour> maybe;
  std::map<std::string, std::vector<bool>> lists;
  bh::Value any;
  Tree tree;
  BH_FIELDS(flag, small, large, real, bytes, colour, maybe, lists, any, tree)
};

bh::Value sample_of_everything() {
  return yaml(R"({flag: true, small: -128, large: 9223372036854775807, real: 1.5, colour: dark_blue,
                  maybe: red, lists: {a: [true, false]}, any: [1, x],
                  tree: {label: éééééé, children: [{label: leaf, children: []}]}})")
      .add("bytes", bh::Value::from_bytes({"\0\xff", 2}));
}

BOOST_AUTO_TEST_CASE(each_type_comes_back_as_it_went) {
  const auto read = bh::from_value<Everything>(sample_of_everything());
  BOOST_CHECK(read.colour == Colour::dark_blue && read.tree.children.at(0).label == "leaf");
  BOOST_CHECK_EQUAL(bh::to_value(read), sample_of_everything());
}

BOOST_AUTO_TEST_CASE(the_schema_and_the_conversion_agree) {
  const bh::Value schema = *bh::Host::from_json(bh::schema_of<Everything>());
  const auto converts = [](bh::View value) {
    return static_cast<bool>(
        bh::detail::result_of([&] { return bh::from_value<Everything>(value); }));
  };
  const bh::Value whole = sample_of_everything();
  const bh::Value candidates = yaml(R"([null, true, -129, -1, 127, 128, 0.5, red, x, [], [1], {},
    {a: [true]}, {a: [1]}, {label: ''}, {label: 1234567}, {label: sevenxx}, {children: [{}]}, {children: [1]}])");
  int refused = 0;
  for (const bh_member& member : whole.members()) {
    for (const bh::View candidate : candidates.items()) {
      const bh::Value changed = bh::Value(whole).set(bh::View(member.key).string(), candidate);
      BOOST_CHECK_MESSAGE(
          converts(changed) == static_cast<bool>(bh::Host::check_schema(schema, changed)), changed);
      refused += converts(changed) ? 0 : 1;
    }
  }
  BOOST_CHECK_GT(refused, 100);
}

BOOST_AUTO_TEST_CASE(a_schema_has_defaults_bounds_and_descriptions) {
  BOOST_CHECK_EQUAL(*bh::Host::from_json(bh::schema_of<Tree>()),
                    yaml(R"({type: object, properties: {
    label: {type: string, minLength: 1, maxLength: 6, default: "a \"b\"\n", description: 'Its\name.'},
    children: {type: array, items: {type: object}, default: []}}})"));
}

struct Edges {
  std::optional<std::string> absent;
  std::size_t limit = SIZE_MAX;
  double real = INFINITY;
  std::map<std::string, int> counts;
  void fields(bh::Fields& field) {
    field.required("absent", absent, {.schema = R"({"type": "string"})"});
    field.optional("limit", limit);
    field.optional("real", real, {.most = INFINITY});
    field.required("counts", counts, {.schema = "{}"});
  }
};

BOOST_AUTO_TEST_CASE(what_json_cannot_hold_stays_out_of_a_schema) {
  BOOST_CHECK_EQUAL(*bh::Host::from_json(bh::schema_of<Edges>()),
                    yaml("{type: object, required: [counts], properties: {absent: {type: string}, "
                         "limit: {type: integer, minimum: 0}, real: {type: number}, counts: {}}}"));
}

BOOST_AUTO_TEST_CASE(an_empty_optional_is_left_out_and_the_first_of_two_keys_counts) {
  const bh::Value given =
      bh::map({{"limit", 1}, {"real", 2}, {"counts", bh::map({{"a", 1}, {"a", 2}})}});
  BOOST_CHECK_EQUAL(bh::to_value(bh::from_value<Edges>(given)),
                    yaml("{limit: 1, real: 2.0, counts: {a: 1}}"));
}

BOOST_AUTO_TEST_CASE(an_error_names_the_place) {
  const auto reason = [](const char* text) {
    return bh::detail::result_of([&] { return bh::from_value<std::vector<Tree>>(yaml(text)); })
        .error()
        .reason;
  };
  BOOST_CHECK_EQUAL(reason("[{}, {children: [{label: 1}]}]"),
                    "the value[1].children[0].label must be a string");
  BOOST_CHECK_EQUAL(reason("[null]"), "the value[0] must be a map");
}

constexpr const char* shelf_placements[] = {"isolation: none", "isolation: process",
                                            "instances: 1"};

std::string shelf_entry(const std::string& keys, const std::string& id = "shelf") {
  return "{id: " + id + ", use: " + quoted_binary("shelf") + ", " + keys + "}";
}

BOOST_AUTO_TEST_CASE(a_client_and_a_provider_share_one_declaration) {
  for (const std::string placement : shelf_placements) {
    TestHost host;
    host.boot_yaml("plugins: [" + shelf_entry(placement + ", config: {capacity: 1}") + "]");
    BOOST_CHECK_EQUAL(*host.call(Shelf1::add, {.title = "Emma"}), 1);
    BOOST_CHECK_EQUAL(host.call(Shelf1::add, {.title = "Ulysses"}).status(), BH_ERROR_OVERFLOW);
    BOOST_CHECK_EQUAL(host.call(Shelf1::titles)->at(0), "Emma");
    BOOST_CHECK(host.call(Shelf1::clear) && host.call(Shelf1::titles)->empty());
    CHECK_CONTAINS(host.call("shelf", "add", yaml("titel: x")).error().reason, "title");
  }
}

BOOST_AUTO_TEST_CASE(a_config_is_checked_against_its_struct) {
  for (const char* const config : {"{capacity: 0}", "{capacty: 1}", "{capacity: many}"}) {
    TestHost host;
    host.boot_yaml("plugins: [" + shelf_entry(std::string("config: ") + config) + "]");
    CHECK_CONTAINS(cause_of(host, "shelf"), "config_invalid");
  }
}

BOOST_AUTO_TEST_CASE(a_reply_of_another_type_is_corrupt) {
  TestHost host;
  host.provide("shelf", 1, [](const bh::Call& call) { call.request.reply(bh::list({"a", 2})); });
  host.boot_yaml("plugins: []");
  const bh::Result<std::vector<std::string>> titles = host.call(Shelf1::titles);
  BOOST_CHECK_EQUAL(titles.status(), BH_ERROR_CORRUPT);
  BOOST_CHECK_EQUAL(titles.error().reason, "reply[1] must be a string");
}

BOOST_AUTO_TEST_CASE(a_service_with_a_file_among_its_arguments_takes_files) {
  const bh::Value services =
      run_command({"describe", test_binary("shelf"), "--json"}).json()["provides"];
  BOOST_CHECK(services.at(0)["takes_files"].bool_or(false));
  BOOST_CHECK(!services.at(1)["takes_files"].bool_or(true));
}

// ---- Versions ----

BOOST_AUTO_TEST_CASE(each_version_has_its_own_methods_and_schemas) {
  for (const std::string placement : shelf_placements) {
    TestHost host;
    host.boot_yaml("plugins: [" + shelf_entry(placement) + "]");
    BOOST_CHECK_EQUAL(host.call(Shelf2::add, {.title = "Emma", .year = 1815})->year, 1815);
    BOOST_CHECK_EQUAL(*host.call("shelf", "add", yaml("title: Ulysses")), bh::Value(2));
    BOOST_CHECK_EQUAL(host.call("shelf", "add", yaml("{title: a, year: 1}")).status(),
                      BH_ERROR_ARGUMENT);
    BOOST_CHECK_EQUAL(host.call("shelf#2", "add", yaml("title: a")).status(), BH_ERROR_ARGUMENT);
    BOOST_CHECK_EQUAL(host.call("shelf#2@shelf", "titles")->size(), 2);
    BOOST_CHECK_EQUAL(host.call("shelf", "cover").status(), BH_ERROR_UNSUPPORTED);
    const bh::Result<bh::Value> too_new = host.call("shelf#3", "titles");
    BOOST_CHECK_EQUAL(too_new.status(), BH_ERROR_UNSUPPORTED);
    CHECK_CONTAINS(too_new.error().reason, "shelf provides only an earlier version");
  }
}

struct ForgetfulShelf {
  static bh::Methods<ForgetfulShelf> methods() {
    return {bh::implement(Shelf2::add, [](ForgetfulShelf&, Shelf2::Book book) { return book; })};
  }
};

BOOST_AUTO_TEST_CASE(a_version_that_is_implemented_is_provided) {
  static const bh::Manifest<ForgetfulShelf> manifest({.id = "a", .provides = {Shelf1::service}});
  TestHost host;
  host.add_plugin(manifest.raw());
  host.boot_yaml("plugins: [{id: a, use: a}]");
  BOOST_CHECK_EQUAL(host.call(Shelf2::add, {.title = "Emma"})->title, "Emma");
}

BOOST_AUTO_TEST_CASE(a_plain_name_reaches_the_version_that_the_caller_needs) {
  TestHost host;
  host.add({.id = "old", .needs = {{"shelf", 1, 1}}});
  host.add({.id = "new", .needs = {Shelf2::service}});
  host.add({.id = "newest", .needs = {{"shelf", 3}}});
  host.boot_yaml("plugins: [{id: old, use: old}, {id: new, use: new}, {id: newest, use: newest}, " +
                 shelf_entry("isolation: process") + "]");
  const auto version_for = [&](const char* id) {
    return *host.wait(host.context_of(id).call("shelf", "version"));
  };
  BOOST_CHECK_EQUAL(version_for("old"), bh::Value(1));
  BOOST_CHECK_EQUAL(version_for("new"), bh::Value(2));
  CHECK_CONTAINS(cause_of(host, "newest"), "version_mismatch");
}

BOOST_AUTO_TEST_CASE(a_version_picks_among_providers_and_follows_a_binding) {
  TestHost host;
  host.add({.id = "first", .provides = {{"shelf", 1, BH_SERVICE_SHARED}}},
           {.serve = [](bh::Context, const bh::Call& call) {
             call.request.reply(bh::list({"first"}));
           }});
  host.add({.id = "user"});
  host.boot_yaml("plugins: [{id: first, use: first}, {id: user, use: user, bind: {shelf: b}}, " +
                 shelf_entry("shared: shelf", "a") + ", " + shelf_entry("shared: shelf", "b") +
                 "]");
  BOOST_CHECK_EQUAL(host.call(Shelf1::titles)->at(0), "first");
  BOOST_CHECK(host.call(Shelf2::add, {.title = "to a"}));
  BOOST_CHECK(host.wait(host.context_of("user").call(Shelf2::add, {.title = "to b"})));
  BOOST_CHECK_EQUAL(bh::to_value(*host.call(Shelf1::titles.at("a"))), yaml("[to a]"));
  BOOST_CHECK_EQUAL(bh::to_value(*host.call(Shelf1::titles.at("b"))), yaml("[to b]"));
}

BOOST_AUTO_TEST_CASE(nobody_can_provide_a_later_version_of_anothers_service) {
  TestHost host;
  BOOST_CHECK_THROW(host.add({.id = "thief", .provides = {{"shelf#2", 2}}}), bh::Exception);
  BOOST_CHECK_THROW(host.add({.id = "twice", .provides = {{"shelf", 2}, {"shelf", 2}}}),
                    bh::Exception);
  host.add({.id = "rival", .provides = {{"shelf", 3}, {"shelf", 4}}});
  host.boot_yaml("plugins: [" + shelf_entry("") + ", {id: rival, use: rival}]");
  CHECK_CONTAINS(cause_of(host, "rival"), "duplicate_provider");
  BOOST_CHECK_EQUAL(host.call("shelf#4", "titles").status(), BH_ERROR_UNSUPPORTED);

  // A helper's manifest is not to be trusted either.
  const bh::Value forged = yaml("{id: a, provides: [{service: 'shelf#2', version: 2}]}");
  BOOST_CHECK_THROW(bulkhead::manifest_from(forged), bh::Exception);
}

BOOST_AUTO_TEST_CASE(the_grant_of_a_service_covers_its_versions) {
  bulkhead::SandboxGrants grants;
  grants.services = {"shelf", "store@main"};
  for (const char* const address : {"shelf#2", "shelf#2@a", "store#3@main"}) {
    BOOST_CHECK_MESSAGE(bulkhead::is_service_granted(grants, address), address);
  }
  for (const char* const address : {"store#3", "store#3@other", "shelf#x", "#1", "other#1@shelf"}) {
    BOOST_CHECK_MESSAGE(!bulkhead::is_service_granted(grants, address), address);
  }
}

BOOST_AUTO_TEST_SUITE_END()

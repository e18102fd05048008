// Schemas that others wrote: those of the JSON Schema Test Suite, of zod and of pydantic.
#include <boost/test/unit_test.hpp>

#include <cstdlib>
#include <filesystem>

#include "boot/scripts.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"
#include "value/json.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(schema_conformance, *posix_only("the suite and the generators are Debian's"))

std::string setting_or(const char* variable, const char* otherwise) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? value : otherwise;
}

// Nothing is fetched, so these are refused.
bool needs_another_document(bh::View schema) {
  const std::string json = bh::Host::to_json(schema);
  return contains(json, R"("$ref":"http://json-schema.org/)") ||
         contains(json, R"("$ref":"https://json-schema.org/)") || contains(json, "localhost:1234");
}

// Gives the number of values that were judged.
std::size_t check_groups(std::string_view json, const char* draft = nullptr) {
  std::size_t judged = 0;
  const bh::Value groups = *bulkhead::parse_json(json, bulkhead::LargeIntegers::round);
  for (const bh::View group : groups.items()) {
    bh::Value schema = group["schema"];
    if (draft != nullptr && schema.is(BH_MAP)) {
      schema.set("$schema", draft);
    }
    for (const bh::View test : group["tests"].items()) {
      const bh::Result<> verdict = bh::Host::check_schema(schema, test["data"]);
      if (!verdict && contains(verdict.error().reason, "nothing is fetched") &&
          needs_another_document(schema)) {
        continue;
      }
      ++judged;
      BOOST_CHECK_MESSAGE(verdict.status() ==
                              (test["valid"].bool_or(false) ? BH_OK : BH_ERROR_ARGUMENT),
                          group["description"] << " with " << test["data"] << ": "
                                               << (verdict ? "fits" : verdict.error().reason));
    }
  }
  return judged;
}

// A newer suite than Debian 12's also has 2020-12.
BOOST_AUTO_TEST_CASE(the_json_schema_test_suite_passes) {
  const std::filesystem::path suite =
      setting_or("BULKHEAD_SCHEMA_SUITE", "/usr/share/json-schema-test-suite");
  std::size_t judged = 0;
  for (const auto& [folder, draft] :
       {std::pair("draft6", "http://json-schema.org/draft-06/schema#"),
        {"draft7", "http://json-schema.org/draft-07/schema#"},
        {"draft2020-12", "https://json-schema.org/draft/2020-12/schema"}}) {
    std::error_code absent;
    for (const auto& file : std::filesystem::directory_iterator(suite / "tests" / folder, absent)) {
      // A vocabulary is named in another document.
      if (file.is_regular_file() && file.path().stem() != "vocabulary") {
        BOOST_TEST_CONTEXT(file.path()) {
          judged += check_groups(read_file(file.path().string()), draft);
        }
      }
    }
  }
  BOOST_TEST_MESSAGE(judged << " values were judged");
  BOOST_CHECK_GT(judged, 700U);
}

BOOST_AUTO_TEST_CASE(zod_and_its_schemas_agree,
                     *skipped_if(!exists(built("peers/node_modules/zod")),
                                 "the npm packages are not installed")) {
  const Ended zod = run({"node", source("tests/peers/zod_schemas.mjs"), built("peers")});
  BOOST_REQUIRE_MESSAGE(zod.status == 0, zod.err);
  BOOST_CHECK_GT(check_groups(zod.out), 2000U);
}

BOOST_AUTO_TEST_CASE(pydantic_and_its_schemas_agree) {
  const Ended pydantic = run({setting_or("BULKHEAD_PYDANTIC_PYTHON", "/usr/bin/python3"),
                              source("tests/peers/pydantic_schemas.py")});
  BOOST_REQUIRE_MESSAGE(pydantic.status == 0, pydantic.err);
  BOOST_CHECK_GT(check_groups(pydantic.out), 15U);
}

BOOST_AUTO_TEST_SUITE_END()

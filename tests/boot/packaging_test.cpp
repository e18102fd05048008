// Plugins as packagers lay them out on Linux, and what is said when the loader refuses one.
#include <boost/algorithm/string/replace.hpp>
#include <boost/test/unit_test.hpp>

#include <filesystem>

#include "boot/scripts.hpp"
#include "os/posix/load_error.hpp"
#include "plugins/paths.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

namespace {

struct Packaged {
  TemporaryDirectory root;
  std::string drill = read_file(built_binary("plugins/drill"));

  Packaged() { std::filesystem::create_directory(root / "plugins"); }

  void link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(target, root / ("plugins/" + name));
  }

  // A plugin and the library that it needs, which gets a name that is on no search path.
  void install_pair(const std::string& folder, const std::string& plugin) const {
    const auto renamed = [](const std::string& name) {
      return boost::replace_all_copy(read_file(test_binary(name)), "libabsent", "libbeside");
    };
    write_file(root / (folder + "/p.so"), renamed(plugin));
    write_file(root / (folder + "/libbeside.so"), renamed("libabsent"));
  }

  [[nodiscard]] bh::Value plan(const std::string& more = "") const {
    write_file(root / "app.yaml", "plugin_folders: [plugins]\n" + more);
    return run_command({"validate", root / "app.yaml", "--json"}).json();
  }

  // Each plugin as "<id>=<its file's name> ".
  [[nodiscard]] std::string planned(const std::string& more = "") const {
    const bh::Value report = plan(more);
    BOOST_CHECK_EQUAL(report["outcome"].string(), "ready");
    std::string text;
    for (const bh::View plugin : report["plugins"].items()) {
      const std::string_view library = plugin["library"].string();
      text.append(plugin["id"].string())
          .append("=")
          .append(library.substr(library.rfind('/') + 1)) += " ";
    }
    return text;
  }

  [[nodiscard]] std::string refusal() const {
    const bh::Value cause = plugin_entry(plan(), "p")["cause"];
    return std::string(cause["message"].string()).append("; ").append(cause["fix"].string());
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(packaged_plugins, Packaged)

BOOST_AUTO_TEST_CASE(a_library_with_several_names_or_versions_is_one_plugin) {
  write_file(root / "plugins/a.so.1.2.3", drill);
  link("a.so.1", "a.so.1.2.3");
  link("a.so", "a.so.1");
  write_file(root / "plugins/b-2.0.so", drill);
  link("b.so", "b-2.0.so");
  write_file(root / "plugins/c.so.9", drill);
  write_file(root / "plugins/c.so.10", drill);
  write_file(root / "plugins/d.so.dpkg-old", drill);
  link("again.so", "a.so");
  BOOST_CHECK_EQUAL(planned(), "a=a.so again=again.so b=b.so c=c.so.10 ");
  const bh::Value skipped = events_of(plan(), "files_skipped").at(0);
  for (const char* part :
       {"a.so.1 (the same file as a.so)", "b-2.0.so (the same file as b.so)",
        "c.so.9 (another version of c.so.10)", "d.so.dpkg-old (not a *.so or *.py)"}) {
    CHECK_CONTAINS(skipped["message"].string(), part);
  }
  BOOST_CHECK_EQUAL(
      planned("plugins: [{id: mine, use: plugins/a.so.1}, {id: c, use: plugins/c.so.9}]"),
      "c=c.so.9 mine=a.so.1 again=again.so b=b.so ");
}

BOOST_AUTO_TEST_CASE(a_plugin_finds_its_own_library_also_when_it_is_linked_into_the_folder) {
  install_pair("opt", "with-own-library");
  link("p.so", "../opt/p.so");
  BOOST_CHECK_EQUAL(planned(), "p=p.so ");
  remove_file(root / "plugins/p.so");
  install_pair("plugins", "with-own-library");
  BOOST_CHECK_EQUAL(planned(), "p=p.so ");
}

BOOST_AUTO_TEST_CASE(a_load_error_names_its_real_cause) {
  link("p.so", "p.so.1");
  CHECK_CONTAINS(refusal(), "p.so.1, which does not exist; install the plugin again");
  remove_file(root / "plugins/p.so");
  for (const auto& [content, words] :
       {std::pair("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        {"!<arch>\n", "a static library; link the plugin with -shared"},
        {"MZ\x90", "a Windows library"}}) {
    write_file(root / "plugins/p.so", content);
    CHECK_CONTAINS(refusal(), words);
  }
  install_pair("plugins", "without-run-path");
  CHECK_CONTAINS(refusal(), "libbeside.so, which lies beside it, where the loader does not look");
  CHECK_CONTAINS(refusal(), "$ORIGIN");
  install_pair("plugins", "with-own-library");
  write_file(root / "plugins/libbeside.so", std::string(200, 'x'));
  CHECK_CONTAINS(refusal(), "install a readable libbeside.so that is built for this host");
}

// These take another glibc, or another compiler, to provoke. The messages have glibc's form.
BOOST_AUTO_TEST_CASE(the_loaders_rarer_complaints_each_get_their_fix) {
  const std::pair<const char*, const char*> cases[] = {
      {"/lib/libc.so.6: version `GLIBC_2.38' not found (required by /p/a.so)",
       "a.so was built against a newer /lib/libc.so.6: this one lacks the version GLIBC_2.38; "
       "install a build"},
      {"/p/libb.so: undefined symbol: _ZN1n1fEi",
       "a.so needs /p/libb.so, which uses the symbol n::f(int)"},
      {"/p/a.so: undefined symbol: bh_value_free", "uses those of its bh_context"},
      {"/p/a.so: undefined symbol: __gxx_personality_v0", "with c++, not with cc"},
      {"libc.musl-x86_64.so.1: cannot open shared object file: No such file or directory",
       "build for glibc"},
      {"/p/a.so: cannot allocate memory in static TLS block", "-ftls-model"}};
  for (const auto& [message, words] : cases) {
    const bh::Error error = bulkhead::os::explain_load_error("/p/a.so", message);
    CHECK_CONTAINS(error.reason + "; " + error.fix, words);
  }
}

BOOST_AUTO_TEST_SUITE_END()

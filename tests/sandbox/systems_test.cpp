// The sandbox where people run it: under systemd, in Docker, as root, and on kernels that lack a
// part.
#include <fmt/format.h>
#include <sys/stat.h>

#include "sandbox/escape_host.hpp"
#include "support/program.hpp"
#include "support/system_call_filter.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(sandbox_systems, *needs_broker())

constexpr std::uint32_t call_openat2 = 437;

// What `DynamicUser=` refuses, and of what we use, Docker's default profile.
const std::vector<Rule> as_dynamic_user{{call_openat2, SECCOMP_RET_ERRNO | ENOSYS}};
const std::vector<Rule> as_in_docker{{SYS_pidfd_getfd, SECCOMP_RET_ERRNO | EPERM},
                                     {SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM},
                                     {SYS_process_vm_writev, SECCOMP_RET_ERRNO | EPERM},
                                     {SYS_kcmp, SECCOMP_RET_ERRNO | EPERM},
                                     {SYS_unshare, SECCOMP_RET_ERRNO | EPERM}};

// The flags that ask for a listener fail so: with EBUSY if there is one, with EINVAL before
// Linux 5.19.
std::vector<Rule> without_broker(int failure) {
  return {{SYS_seccomp, SECCOMP_RET_ERRNO | static_cast<unsigned>(failure), 1,
           SECCOMP_FILTER_FLAG_NEW_LISTENER}};
}

void check_every_grant(const EscapeScene& scene) {
  const QuietServer tcp(SOCK_STREAM);
  const QuietServer udp(SOCK_DGRAM);
  const QuietServer local(SOCK_STREAM, scene.root / "out/granted");
  const QuietServer other_tcp(SOCK_STREAM);
  const QuietServer other_udp(SOCK_DGRAM);
  const QuietServer other_local(SOCK_STREAM, scene.root / "out/other");
  const std::vector<Route> to_host{{"tcp_host", "", tcp.port, "localhost"},
                                   {"net.connect", "", tcp.port}};
  EscapeHost(scene, "sandbox: {connect: '" + tcp.at("localhost") + "'}").check_open(to_host);
  const EscapeHost host(
      scene, fmt::format("sandbox: {{write: '@/out/a', spawn: true, listen: [0, 0/udp, '@/in/'],"
                         " connect: ['{}', '{}/udp', '@/out/granted']}}",
                         tcp.at("localhost"), udp.at("127.0.0.1")));
  BOOST_CHECK_EQUAL(host.plugin("p")["sandbox"]["enforced"],
                    yaml("{files: true, network: true, spawn: true, processes: true, env: true, "
                         "services: true, topics: true}"));
  host.check_open(to_host);
  host.check_open({{"child_tcp", "", tcp.port},
                   {"udp", "", udp.port},
                   {"datagram.connect", "", udp.port},
                   {"unix.connect", "@/out/granted"},
                   {"net.listen"},
                   {"datagram.bind"},
                   {"unix.listen", "@/in/own"},
                   {"spawn.cat", "@/in/file"},
                   {"signal_child"},
                   {"lock.replace", "@/out/a"},
                   {"fchmod", "@/in/file"},
                   {"temporary"}});
  BOOST_CHECK_EQUAL(host.denials(), "");
  host.check_closed({{"tcp", "", other_tcp.port},
                     {"udp", "", other_udp.port},
                     {"unix", "@/out/other"},
                     {"unix.listen", "@/out/own"},
                     {"read", "@/out/secret"},
                     {"lock.read", "@/out/secret"},
                     {"child_signal", "", ::getpid()},
                     {"signal_warden"}});
  BOOST_CHECK(!other_tcp.was_reached() && !other_udp.was_reached() && !other_local.was_reached());
}

BOOST_FIXTURE_TEST_CASE(every_grant_holds, EscapeScene) {
  check_every_grant(*this);
}

BOOST_FIXTURE_TEST_CASE(every_grant_holds_for_a_dynamic_user, EscapeScene) {
  under_rules(as_dynamic_user, [&] { check_every_grant(*this); });
}

BOOST_FIXTURE_TEST_CASE(every_grant_holds_in_docker, EscapeScene) {
  under_rules(as_in_docker, [&] { check_every_grant(*this); });
}

BOOST_FIXTURE_TEST_CASE(without_a_broker_a_host_is_never_widened_to_its_port, EscapeScene) {
  const QuietServer server(SOCK_STREAM);
  const std::string grant = "connect: '" + server.at("127.0.0.2") + "'";
  for (const auto& [failure, reason] :
       {std::pair(EBUSY, "another program intercepts"), {EINVAL, "the kernel is older"}}) {
    under_rules(without_broker(failure), [&, why = reason] {
      CHECK_CONTAINS(cause_of(EscapeHost(*this, "sandbox: {" + grant + "}"), "p"),
                     std::string("sandbox_failed: a grant of a host needs a broker, but ") + why);
      EscapeHost(*this, "sandbox: {best_effort: true, " + grant + "}")
          .check_closed({{"tcp", "", server.port}});
    });
  }
}

BOOST_FIXTURE_TEST_CASE(without_a_broker_landlock_keeps_what_it_can, EscapeScene) {
  const QuietServer granted(SOCK_STREAM);
  const QuietServer other(SOCK_STREAM);
  std::filesystem::permissions(root / "in/file", std::filesystem::perms(0640));
  under_rules(without_broker(EBUSY), [&] {
    const EscapeHost plain(*this, "sandbox: {write: '@/in', read: '@/out/a'}");
    plain.check_open({{"fs.replace", "@/in/file"}, {"lock.replace", "@/in/file"}});
    plain.check_closed(
        {{"read", "@/out/secret"}, {"fchmod", "@/out/a"}, {"tcp", "", granted.port}, {"fork"}});
    const EscapeHost client(*this, "sandbox: {connect: " + std::to_string(granted.port) + "}");
    if (os::landlock::version() < os::landlock::version_with_tcp) {
      CHECK_CONTAINS(cause_of(client, "p"),
                     "a grant of a port needs version 4 of Landlock or a broker");
    } else {
      client.check_open({{"tcp", "", granted.port}});
      client.check_closed({{"tcp", "", other.port}});
    }
  });
}

BOOST_FIXTURE_TEST_CASE(a_kernel_without_the_means_fails_it_unless_best_effort, EscapeScene) {
  const std::uint32_t missing = SECCOMP_RET_ERRNO | ENOSYS;
  under_rules({{SYS_landlock_create_ruleset, missing}}, [&] {
    CHECK_CONTAINS(cause_of(EscapeHost(*this, "sandbox: true"), "p"),
                   "sandbox_failed: its sandbox cannot be enforced for files, processes, env, "
                   "services, topics: the kernel has no Landlock");
    const EscapeHost host(*this, "sandbox: {best_effort: true}");
    BOOST_CHECK_EQUAL(host.plugin("p")["sandbox"]["enforced"],
                      yaml("{files: false, network: true, spawn: true, processes: false,"
                           " env: false, services: false, topics: false}"));
    host.check_open({{"read", "@/out/secret"}, {"write", "@/out/new"}});
    // These are the rules that stand in for what an older Landlock lacks.
    host.check_closed({{"bind"},
                       {"signal", "", ::getpid()},
                       {"truncate", "@/out/a"},
                       {"read_truncating", "@/out/a"},
                       {"lock.read", "@/out/secret"}});
  });
  under_rules({{SYS_seccomp, missing}, {SYS_prctl, missing, 0, PR_SET_SECCOMP, PR_SET_SECCOMP}},
              [&] {
                CHECK_CONTAINS(cause_of(EscapeHost(*this, "sandbox: true"), "p"),
                               "takes no seccomp filter");
              });
}

BOOST_FIXTURE_TEST_CASE(doctor_says_what_can_be_enforced, EscapeScene) {
  const auto examine = [&] { return run_command({"doctor", "--home", root / "home"}).out; };
  CHECK_CONTAINS(examine(), "this machine has a broker, and enforces every grant");
  under_rules(without_broker(EBUSY), [&] {
    CHECK_CONTAINS(examine(), "with a grant of a host, a plugin does not start: ");
  });
  under_rules({{SYS_landlock_create_ruleset, SECCOMP_RET_ERRNO | ENOSYS}},
              [&] { CHECK_CONTAINS(examine(), "no sandboxed plugin can start here: "); });
}

BOOST_FIXTURE_TEST_CASE(under_root_it_has_none_of_root_s_powers, EscapeScene,
                        *skipped_when([] { return ::geteuid() != 0; }, "it needs root")) {
  write_file(root / "in/theirs", "private");
  BOOST_REQUIRE_EQUAL(::chown((root / "in/theirs").c_str(), 1, 1), 0);
  check_closed_only_by(
      *this, "{write: '@/in'}",
      {{"read", "@/in/theirs"}, {"chmod", "@/in/theirs"}, {"give_away", "@/in/file"}});
  const EscapeHost host(*this, "sandbox: true");
  CHECK_CONTAINS(run({"cat", fmt::format("/proc/{}/status", host.process())}).out,
                 "CapPrm:\t0000000000000000");
}

BOOST_FIXTURE_TEST_CASE(under_root_it_runs_as_the_owner_of_the_home, EscapeScene,
                        *skipped_when([] { return ::geteuid() != 0; }, "it needs root")) {
  for (const std::string& path : {root.path(), root / "plugins", root / "plugins/p.so"}) {
    std::filesystem::permissions(path, std::filesystem::perms(0755));
  }
  BOOST_REQUIRE_EQUAL(::chown((root / "home").c_str(), 1, 1), 0);
  const QuietServer server(SOCK_STREAM);
  const EscapeHost host(*this, "sandbox: {connect: '" + server.at("127.0.0.1") + "'}");
  host.check_open({{"data"}, {"temporary"}, {"tcp", "", server.port}});
  CHECK_CONTAINS(run({"cat", fmt::format("/proc/{}/status", host.process())}).out,
                 "Uid:\t1\t1\t1\t1");
}

BOOST_FIXTURE_TEST_CASE(
    under_root_a_trimmed_cache_takes_no_grant_away, EscapeScene,
    *skipped_when([] { return ::geteuid() != 0 || std::getenv("BULKHEAD_GUEST") == nullptr; },
                  "it needs root, on a machine that is the test's own")) {
  const EscapeHost host(*this, "sandbox: true");
  BOOST_REQUIRE_EQUAL(run({"sh", "-c", "echo 2 >/proc/sys/vm/drop_caches"}).status, 0);
  host.check_open({{"read", "/proc/cpuinfo"},
                   {"read", "/proc/self/status"},
                   {"read", "/proc/sys/kernel/random/boot_id"},
                   {"read", "/sys/devices/system/cpu/online"}});
}

BOOST_FIXTURE_TEST_CASE(the_examples_of_the_manual_start, EscapeScene) {
  write_file(root / "greeter.so", read_file(built_binary("examples/minimal-plugin/greeter")));
  const std::string page = read_file(source("docs/guides/sandbox.md"));
  const std::string opening = "```yaml\n";
  int examples = 0;
  for (std::size_t at = 0; (at = page.find(opening, at)) != std::string::npos; ++examples) {
    at += opening.size();
    write_file(root / "app.yaml", page.substr(at, page.find("```", at) - at));
    const Value report =
        run_command({"boot", root / "app.yaml", "--home", root / "home", "--once", "--json"})
            .json();
    const Value entry = plugin_entry(report, "greeter");
    BOOST_CHECK_MESSAGE(entry["state"].string() == "active", entry);
    BOOST_CHECK(entry["sandbox"]["enforced"]["network"].bool_or(false));
  }
  BOOST_CHECK_GE(examples, 2);
}

BOOST_AUTO_TEST_SUITE_END()

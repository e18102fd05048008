#include "os/posix/sandbox/linux_sandbox.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <future>
#include <iterator>

#include "os/error.hpp"
#include "os/posix/kept_access.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/sandbox/identity.hpp"
#include "os/posix/sandbox/kernel_rules.hpp"

namespace bulkhead::os {
namespace {

constexpr std::uint16_t first_open_port = 1024;

// One byte, with room for one descriptor.
class ListenerMessage : Pinned {
public:
  ListenerMessage() {
    header_.msg_iov = &payload_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_.data();
    header_.msg_controllen = sizeof control_;
  }

  bool send(const Descriptor& socket, int listener) {
    cmsghdr* const part = CMSG_FIRSTHDR(&header_);
    part->cmsg_len = CMSG_LEN(sizeof listener);
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(part), &listener, sizeof listener);
    return ::sendmsg(socket.get(), &header_, MSG_NOSIGNAL) == 1;
  }

  Descriptor receive(const Descriptor& socket) {
    int listener = -1;
    if (uninterrupted([&] { return ::recvmsg(socket.get(), &header_, MSG_CMSG_CLOEXEC); }) == 1 &&
        CMSG_FIRSTHDR(&header_) != nullptr) {
      std::memcpy(&listener, CMSG_DATA(CMSG_FIRSTHDR(&header_)), sizeof listener);
    }
    return Descriptor(listener);
  }

private:
  char byte_ = 0;
  iovec payload_{&byte_, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr header_{};
};

BrokerReach reach_into(pid_t process, int its_descriptor) {
  const std::string memory = "/proc/" + std::to_string(process) + "/mem";
  if (!Descriptor(::open(memory.c_str(), O_RDWR | O_CLOEXEC))) {
    return BrokerReach::none;
  }
  const Descriptor handle(static_cast<int>(kernel(SYS_pidfd_open, process, 0)));
  return Descriptor(static_cast<int>(kernel(SYS_pidfd_getfd, handle.get(), its_descriptor, 0)))
             ? BrokerReach::fetches_descriptors
             : BrokerReach::keeps_sockets;
}

bool listens_at_low_port(const SandboxRules& rules) {
  return std::ranges::any_of(rules.listen_ports, [](Port port) {
    return port.number != 0 && port.number < first_open_port;
  });
}

FilePolicy policy_of(const SandboxRules& rules, const std::vector<ImpliedPath>& implied) {
  FilePolicy files{rules.files.read,    rules.listable,     rules.files.write,
                   rules.connect_paths, rules.listen_paths, rules.may_execute()};
  for (const auto& [path, rights] : implied) {
    ((rights & landlock::read_file) != 0 ? files.readable : files.listable).push_back(path);
  }
  return files;
}

} // namespace

Result<std::unique_ptr<Sandbox>> Sandbox::prepare(SandboxRules rules, ReportDenial report) try {
  return std::unique_ptr<Sandbox>(
      std::make_unique<LinuxSandbox>(std::move(rules), std::move(report)));
} catch (const bh::Exception& failure) {
  return failure.error();
}

LinuxSandbox::LinuxSandbox(SandboxRules rules, ReportDenial report)
    : rules_(std::move(rules)), report_(std::move(report)) {
  become_owner_of(rules_.hosts_home);
  drop_capabilities(listens_at_low_port(rules_)).check();
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw bh::Exception(system_error(errno, "cannot make a socket for the sandbox's broker"));
  }
  wardens_end_ = Descriptor(ends[0]);
  plugins_end_ = Descriptor(ends[1]);
  if (Result<PrivateDirectory> made = PrivateDirectory::make(rules_.temporary_prefix)) {
    temporary_ = *std::move(made);
    rules_.files.write.push_back(temporary_.path);
  } else {
    warnings_.push_back("it has no TMPDIR: " + made.error().reason);
  }
  implied_ = find_implied_paths(rules_);
  files_ = policy_of(rules_, implied_);
  ruleset_ = landlock::version() != 0 ? ruleset_for(rules_, true) : nullptr;
  if (temporary_.handle) {
    files_.listenable.push_back(temporary_.path);
  }
}

std::vector<std::string> LinuxSandbox::implied_paths() const {
  std::vector<ImpliedPath> all = implied_;
  std::ranges::copy(find_linked_certificates(rules_), std::back_inserter(all));
  std::vector<std::string> paths;
  for (const ImpliedPath& implied : all) {
    if (::access(implied.path.c_str(), F_OK) == 0 && !is_within(paths, implied.path)) {
      paths.push_back(implied.path);
    }
  }
  return paths;
}

std::string LinuxSandbox::own_home() const {
  return rules_.own_home.empty() ? temporary_.path : rules_.own_home;
}

void LinuxSandbox::set_environment() const {
  for (const auto& [name, value] : {std::pair("HOME", own_home()), {"TMPDIR", temporary_.path}}) {
    if (!value.empty() && std::ranges::count(rules_.kept_variables, name) == 0) {
      ::setenv(name, value.c_str(), 1);
    }
  }
}

Result<SandboxGaps> LinuxSandbox::enter() {
  wardens_end_ = {};
  temporary_.handle = {};
  set_environment();
  const int version = landlock::version();
  // While the warden gets ready, and before the filter takes openat2 away.
  auto ruleset = std::move(ruleset_);
  if (ruleset) {
    allow_implied(*ruleset, implied_);
  }
  BrokerReach reach = BrokerReach::none;
  uninterrupted([&] { return ::read(plugins_end_.get(), &reach, sizeof reach); });
  const Result<void> brokered =
      reach != BrokerReach::none
          ? enter_with_broker(reach)
          : Error{BH_ERROR_UNSUPPORTED, "the system lets no process read its child's memory"};
  char rules_are_whole = 0;
  uninterrupted([&] { return ::read(plugins_end_.get(), &rules_are_whole, 1); });
  plugins_end_ = {};
  if (!brokered && has_broker()) {
    return brokered.error();
  }
  Result<Descriptor> filtered = Descriptor();
  if (!brokered) {
    if (ruleset) {
      ruleset = ruleset_for(rules_, false);
      allow_implied(*ruleset, implied_);
      allow_implied(*ruleset, find_linked_certificates(rules_));
    }
    calls_ = calls_for(rules_, BrokerReach::none, version);
    filtered = filter_system_calls(calls_);
    forgo_changes_of_mode();
    if (calls_.tcp && !calls_.udp) {
      ::setenv("RES_OPTIONS", "use-vc", 0); // glibc then looks up names over TCP
    }
  }
  Result<void> confined = ruleset ? ruleset->enforce() : Result<void>();
  confined = confined && has_broker() ? drop_capabilities(false) : confined;
  if (!confined) {
    return confined.error();
  }
  return filtered ? find_gaps(rules_, calls_, version, brokered ? "" : brokered.error().reason)
                  : SandboxGaps::everywhere(filtered.error().reason);
}

// Where the filter hands `sendmsg` to the broker, only a thread from before it can send the
// listener.
Result<void> LinuxSandbox::enter_with_broker(BrokerReach reach) {
  const AllowedCalls calls = calls_for(rules_, reach, landlock::version());
  std::promise<int> made;
  bool is_sent = false;
  const auto send = [&, number = made.get_future().share()] {
    is_sent = number.get() >= 0 && ListenerMessage().send(plugins_end_, number.get());
  };
  Result<std::thread> sender =
      calls.has_datagrams() ? start_thread("bh-listener", send) : std::thread();
  if (!sender) {
    return sender.error();
  }
  const Result<Descriptor> listener = filter_system_calls(calls);
  made.set_value(listener ? listener->get() : -1);
  sender->joinable() ? sender->join() : send();
  if (!listener) {
    return listener.error();
  }
  calls_ = calls;
  return is_sent ? Result<void>() : Error{BH_ERROR_FAILED, "cannot reach the sandbox's broker"};
}

void LinuxSandbox::serve(pid_t plugin_process, int channel) {
  const BrokerReach reach = reach_into(plugin_process, plugins_end_.get());
  plugins_end_ = {};
  ::send(wardens_end_.get(), &reach, sizeof reach, MSG_NOSIGNAL);
  // A rule for a name in /proc lapses when the kernel forgets that name, unless it is held open.
  const std::string own_proc = "/proc/" + std::to_string(plugin_process);
  for (const auto* const paths : {&files_.readable, &files_.writable}) {
    for (const std::string& path : *paths) {
      if (path.starts_with("/proc/")) {
        pinned_.emplace_back(
            ::open(path == "/proc/self" ? own_proc.c_str() : path.c_str(), O_PATH | O_CLOEXEC));
      }
    }
  }
  // There are hundreds of links to read, and the plugin's process has its own rules to add
  // meanwhile.
  if (const auto ruleset = std::move(ruleset_)) {
    const std::vector<ImpliedPath> certificates = find_linked_certificates(rules_);
    allow_implied(*ruleset, certificates);
    std::ranges::transform(certificates, std::back_inserter(files_.readable), &ImpliedPath::path);
  }
  ::send(wardens_end_.get(), "", 1, MSG_NOSIGNAL);
  // On a thread, so that the warden does its other duties meanwhile.
  Result<std::thread> thread =
      start_thread("bh-broker", [=, this] { run_broker(reach, plugin_process, channel); });
  if (!thread) {
    ::kill(plugin_process, SIGKILL);
    return;
  }
  thread->detach();
}

void LinuxSandbox::run_broker(BrokerReach reach, pid_t plugin_process, int channel) {
  Descriptor listener = ListenerMessage().receive(wardens_end_);
  wardens_end_ = {};
  if (listener) {
    broker_
        .emplace(broker::Broker::Setup{std::move(listener),
                                       calls_for(rules_, reach, landlock::version()),
                                       files_,
                                       rules_.connect,
                                       rules_.listen_ports,
                                       {temporary_.handle.get(), own_home(), rules_.secrets},
                                       {plugin_process, rules_.forks, temporary_.path},
                                       channel,
                                       report_})
        .receive();
  }
}

void LinuxSandbox::clean_up() const {
  temporary_.remove();
  if (!rules_.hosts_home.empty()) { // the system looks after its own temporary directory
    PrivateDirectory::remove_abandoned(rules_.temporary_prefix);
  }
}

} // namespace bulkhead::os

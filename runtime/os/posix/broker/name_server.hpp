// Answers a plugin's DNS queries from the system's resolver, for granted names only. So the plugin
// needs none of the resolver's files, sees each change to them, and cannot send data out in a name.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>

#include "os/posix/broker/threads.hpp"
#include "sandbox/dns_message.hpp"
#include "sandbox/network_policy.hpp"

namespace bulkhead::os::broker {

class NameServer : Pinned {
public:
  using Reply = std::function<void(const std::string& answer)>;

  NameServer(NetworkPolicy& policy, const ReportDenial& report)
      : policy_(policy), report_(report) {}

  // It does not wait: `reply` may run later, on another thread. What is no query gets no answer.
  void serve(std::string_view message, Reply reply);

  // Looks up a granted name, so that the policy knows its addresses.
  void refresh(const std::string& name);

private:
  struct Found {
    DnsQuery::Code code = DnsQuery::Code::ok;
    std::vector<IpAddress> addresses{};
  };

  Found resolve(const std::string& name);
  Found ask_system(const std::string& name);
  std::string answer_with(const DnsQuery& query, const Found& found);
  std::string answer_ungranted(const DnsQuery& query);

  NetworkPolicy& policy_;
  const ReportDenial& report_;
  BoundedThreads threads_{"bh-look-up", 256};

  // A client asks for both kinds of address at once, and one look-up serves both.
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Found>> under_way_; // guarded by mutex_
};

} // namespace bulkhead::os::broker

#include "os/posix/broker/control_messages.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "os/posix/broker/call.hpp"

namespace bulkhead::os::broker {
namespace {

constexpr std::size_t most_passed_descriptors = 253; // SCM_MAX_FD
constexpr int udp_segment_size = 103;                // UDP_SEGMENT

constexpr std::array<std::pair<int, int>, 8> harmless_messages{{{IPPROTO_IP, IP_PKTINFO},
                                                                {IPPROTO_IP, IP_TOS},
                                                                {IPPROTO_IP, IP_TTL},
                                                                {IPPROTO_IPV6, IPV6_PKTINFO},
                                                                {IPPROTO_IPV6, IPV6_TCLASS},
                                                                {IPPROTO_IPV6, IPV6_HOPLIMIT},
                                                                {IPPROTO_IPV6, IPV6_DONTFRAG},
                                                                {IPPROTO_UDP, udp_segment_size}}};

template <class Plain> std::string bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

} // namespace

std::string checked_control_messages(std::string_view given,
                                     const std::function<int(int)>& translate) {
  std::string checked;
  std::size_t descriptors = 0;
  while (given.size() >= sizeof(cmsghdr)) {
    cmsghdr header{};
    std::memcpy(&header, given.data(), sizeof header);
    if (header.cmsg_len < sizeof header || header.cmsg_len > given.size()) {
      throw Failure{EINVAL};
    }
    const std::string_view payload = given.substr(sizeof header, header.cmsg_len - sizeof header);
    const std::pair kind(header.cmsg_level, header.cmsg_type);
    std::string own;
    if (kind == std::pair<int, int>(SOL_SOCKET, SCM_RIGHTS)) {
      for (std::size_t at = 0; at + sizeof(int) <= payload.size(); at += sizeof(int)) {
        int number = 0;
        std::memcpy(&number, &payload[at], sizeof number);
        own += ++descriptors <= most_passed_descriptors ? bytes_of(translate(number))
                                                        : throw Failure{EINVAL};
      }
    } else if (kind == std::pair<int, int>(SOL_SOCKET, SCM_CREDENTIALS)) {
      own = bytes_of(ucred{::getpid(), ::getuid(), ::getgid()});
    } else if (std::ranges::count(harmless_messages, kind) != 0) {
      own = payload;
    } else {
      throw Failure{EPERM};
    }
    given.remove_prefix(std::min<std::size_t>(CMSG_SPACE(payload.size()), given.size()));
    header.cmsg_len = static_cast<unsigned>(CMSG_LEN(own.size()));
    own.resize(CMSG_ALIGN(own.size()));
    checked += bytes_of(header) + own;
  }
  return checked;
}

} // namespace bulkhead::os::broker

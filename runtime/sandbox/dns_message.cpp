#include "sandbox/dns_message.hpp"

#include "sandbox/network_grant.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t dns_header_size = 12;
constexpr std::size_t largest_plain_answer = 512;

constexpr std::uint16_t type_a = 1;
constexpr std::uint16_t type_aaaa = 28;
constexpr std::uint16_t class_internet = 1;

constexpr unsigned is_answer_or_other_operation = 0xF800;
constexpr unsigned wants_recursion = 0x0100;
constexpr unsigned is_recursive_answer = 0x8080;
constexpr unsigned pointer_to_question = 0xC000 | dns_header_size;

unsigned number_at(std::string_view message, std::size_t at) {
  return static_cast<unsigned>(static_cast<std::uint8_t>(message.at(at))) << 8U |
         static_cast<std::uint8_t>(message.at(at + 1));
}

std::string two_bytes(std::size_t number) {
  return {static_cast<char>(number >> 8U), static_cast<char>(number)};
}

} // namespace

std::optional<DnsQuery> DnsQuery::parse(std::string_view message) {
  if (message.size() <= dns_header_size ||
      (number_at(message, 2) & is_answer_or_other_operation) != 0 || number_at(message, 4) != 1) {
    return std::nullopt;
  }
  DnsQuery query;
  std::size_t at = dns_header_size;
  while (at < message.size() && message[at] != 0) {
    const std::string_view label = message.substr(at + 1, static_cast<std::uint8_t>(message[at]));
    if (!is_host_name(label) || label.find('.') != std::string_view::npos) {
      return std::nullopt;
    }
    query.name_.append(query.name_.empty() ? "" : ".").append(label);
    at += 1 + label.size();
  }
  const std::size_t end = at + 5; // the empty label, the type and the class
  if (end > message.size() || number_at(message, at + 3) != class_internet ||
      !is_host_name(query.name_)) {
    return std::nullopt;
  }
  for (char& letter : query.name_) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  query.type_ = static_cast<std::uint16_t>(number_at(message, at + 1));
  query.start_ = message.substr(0, end);
  return query;
}

bool DnsQuery::wants_addresses() const {
  return type_ == type_a || type_ == type_aaaa;
}

bool DnsQuery::wants(const IpAddress& address) const {
  return type_ == (address.is_v4() ? type_a : type_aaaa);
}

// The time to live is 0, since the system's resolver does not tell the real one.
std::string DnsQuery::answer(Code code, std::span<const IpAddress> addresses) const {
  std::string message = start_;
  std::size_t count = 0;
  for (const IpAddress& address : addresses) {
    const std::string record = two_bytes(pointer_to_question) + two_bytes(type_) +
                               two_bytes(class_internet) + std::string(4, '\0') +
                               two_bytes(address.bytes().size()).append(address.bytes());
    if (wants(address) && message.size() + record.size() <= largest_plain_answer) {
      message += record;
      ++count;
    }
  }
  const unsigned flags =
      is_recursive_answer | (number_at(start_, 2) & wants_recursion) | static_cast<unsigned>(code);
  return message.replace(2, dns_header_size - 2,
                         two_bytes(flags) + two_bytes(1) + two_bytes(count) + std::string(4, '\0'));
}

// A client compares the id and the question, in which it may have varied the case.
std::string DnsQuery::adopt(std::string answer) const {
  if (answer.size() < start_.size()) {
    return this->answer(Code::server_failure);
  }
  const std::size_t question_size = start_.size() - dns_header_size;
  return answer.replace(0, 2, start_, 0, 2)
      .replace(dns_header_size, question_size, start_, dns_header_size, question_size);
}

} // namespace bulkhead

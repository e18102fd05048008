// Who provides which service, and which provider an address means. ext/providers.h has the rules.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "services/party.hpp"

namespace bulkhead {

// A service as a manifest declares it.
struct Provided {
  std::string name;
  std::uint32_t version = 1;
  decltype(bh_service::serve) serve = nullptr;
  decltype(bh_service::abandoned) abandoned = nullptr;
  std::uint32_t flags = 0;
};

// Where a provider stands among others.
struct Ranking {
  std::int32_t rank = 0;
  std::uint32_t position = 0; // in the config

  [[nodiscard]] bool is_before(const Ranking& other) const {
    return rank != other.rank ? rank > other.rank : position < other.position;
  }
  bool operator==(const Ranking&) const = default;
};

struct Provider {
  Party* party = nullptr; // null while nobody provides the service
  std::uint32_t instance = 0;
  std::uint32_t version = 0;
  void* self = nullptr;
  decltype(bh_service::serve) serve = nullptr;
  decltype(bh_service::abandoned) abandoned = nullptr;
  std::uint32_t flags = 0;
  Ranking ranking{};
};

class Directory : Pinned {
public:
  // Told when a provider of a shared service comes or goes.
  std::function<void(std::string_view service, const Party& provider, bool up)> changed;

  void reserve(std::size_t services) { providers_.reserve(services); }

  // Adds a provider, or replaces the entry that its party has.
  void set(const std::string& service, const Provider& provider);
  void remove(const std::string& service, const Party& party);
  void set_ranking(const std::string& service, const Party& party, Ranking ranking);

  // In a helper: the proxy that gets the calls to all services that nobody offers here.
  void set_default(const Provider& provider) {
    default_ = provider;
    ++edition_;
  }

  struct Found {
    const Provider* provider = nullptr;
    std::string_view service{}; // the name under which it is offered
    bool depends_on_caller = false;
  };
  [[nodiscard]] Found find(std::string_view address, const Party& caller) const;

  // As `list` in ext/providers.h.
  [[nodiscard]] Value describe(std::string_view service) const;

  // Has every call look its method up again.
  void methods_changed() { ++edition_; }

  // Changes whenever `find` may give another answer.
  [[nodiscard]] std::uint64_t edition() const { return edition_; }

private:
  [[nodiscard]] Found find_offer(std::string_view address, const Party& caller) const;

  [[nodiscard]] Found find_version(const VersionedAddress& address, const Party& caller) const;

  // The earliest version that fits, of those that the party of `first` has. Empty if none does.
  template <class Fits>
  [[nodiscard]] Found earliest_fitting(std::string_view service, const Provider& first,
                                       Fits fits) const;

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  // Each list has the best first, and none is empty.
  std::unordered_map<std::string, std::vector<Provider>, Hash, std::equal_to<>> providers_;

  // For `notes`, the keys of `providers_` such as `notes#2`, by their versions.
  std::map<std::string, std::map<std::uint32_t, std::string>, std::less<>> later_versions_;

  Provider default_;
  std::uint64_t edition_ = 1;
};

} // namespace bulkhead

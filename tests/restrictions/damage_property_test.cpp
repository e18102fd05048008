// Valid layered configs are damaged at random, and no plugin may gain a right by that.
//
// Each plugin is a witness, which tries its rights and logs them whenever it starts, however
// briefly. The measure is a strict boot of the intact config: one with no optional layer, and so no
// fallback. If the damaged text passes a strict boot too, it is a valid config, and may say what it
// likes.
#include <boost/test/unit_test.hpp>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "restrictions/layered_host.hpp"
#include "sandbox/preconditions.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(damaged_configs, *needs_landlock(1))

struct SeenRights {
  std::set<std::string> names;
  std::uint64_t descriptors = 0;
  std::uint64_t memory = 0;

  [[nodiscard]] bool is_within(const SeenRights& other) const {
    return std::ranges::includes(other.names, names) && descriptors <= other.descriptors &&
           memory <= other.memory;
  }
};

using Testimony = std::multimap<std::string, SeenRights>;

Testimony testimony_in(const std::string& log) {
  Testimony all;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string id;
    std::string word;
    if (words >> id >> word && word == "witness") {
      SeenRights& rights = all.emplace(id.substr(0, id.size() - 1), SeenRights())->second;
      while (words >> word && word != "limits") {
        rights.names.insert(word);
      }
      BOOST_REQUIRE(words >> rights.descriptors >> rights.memory);
    }
  }
  return all;
}

enum class Damage : std::uint8_t { typo, commented_line, cut, unreadable, failing_plugin };
enum class Moment : std::uint8_t { boot, reload_from_intact, reload_from_no_layer };

class RandomLayers : public LayerFiles {
public:
  explicit RandomLayers(unsigned seed) : LayerFiles("", ""), random_(seed) {
    write_file(root / "photos", "");
    write_file(root / "diary", "");
    write_file(home + "/.credentials.yaml", "FIRST: one-secret\nSECOND: other-secret\n");
    const std::string witness = read_file(built_binary("tests/restrictions/witness"));
    write_file(root / "witness.so", witness);
    write_file(root / "plugins/gallery.so", witness);

    app_text = "plugin_folders:\n  - path: plugins\n";
    app_text += chance(3) ? restrictions() : "";
    app_text += "plugins:\n  - id: credentials\n    use: credentials\n    required: true\n";
    for (const char* const id : {"reader", "mailer"}) {
      app_text += fmt::format("  - id: {}\n    use: witness.so\n", id);
      app_text += chance(2) ? "    required: true\n" : "";
      app_text += chance(3) ? restrictions() : "";
    }
    std::vector<std::string> entries{
        fmt::format("  - id: credentials\n    config:\n      access:\n        {}:\n"
                    "          read: [FIRST]\n",
                    pick(ids_))};
    for (const char* const id : ids_) {
      entries.push_back(
          fmt::format("  - id: {}\n{}", id, chance(5) ? "    disabled: true\n" : restrictions()));
    }
    std::ranges::shuffle(entries, random_);
    user_text = "plugins:\n";
    for (const std::string& entry : entries) {
      user_text += entry;
    }
  }

  void write() const {
    std::filesystem::remove_all(user);
    write_file(app, app_text);
    write_file(user, user_text);
  }

  void damage(Damage kind) {
    std::string& text = chance(5) ? app_text : user_text;
    if (kind == Damage::typo) {
      make_typo(text);
    } else if (kind == Damage::commented_line) {
      text.insert(text.rfind('\n', below(text.size() - 1)) + 1, "#");
    } else if (kind == Damage::cut) {
      text.resize(below(text.size()));
    } else if (kind == Damage::failing_plugin) {
      const std::string entry = fmt::format("  - id: {}\n", pick(ids_));
      user_text.insert(user_text.find(entry) + entry.size(),
                       fmt::format("    required: true\n    config: {}\n",
                                   chance(2) ? "{fail: true}" : "{needs_file: diary}"));
    }
    write();
    if (kind == Damage::unreadable) {
      make_unreadable();
    }
  }

  // A valid config of the application's may lack a plugin that the user's layer still has.
  void drop_entries_of_removed_plugins() {
    for (const std::string id : ids_) {
      const std::string entry = fmt::format("  - id: {}\n", id);
      const std::size_t at = user_text.find(entry);
      if (at != std::string::npos &&
          !contains(app_text, id == "gallery" ? "path: plugins\n" : entry)) {
        user_text.erase(at, user_text.find("  - id: ", at + 1) - at);
        write_file(user, user_text);
      }
    }
  }

  std::string app_text;
  std::string user_text;

private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool chance(std::size_t one_in) { return below(one_in) == 0; }
  template <class List> typename List::value_type pick(const List& list) {
    return list.at(below(list.size()));
  }

  std::string restrictions() {
    std::string lines = pick(std::array{
        "    isolation: process\n", "    sandbox: true\n", "    sandbox:\n      read: [photos]\n",
        "    sandbox:\n      services: [credentials]\n      read:\n        - photos\n"});
    lines += chance(2) ? fmt::format("    fds:\n      limit: {}\n", 10 + below(30)) : "";
    // A sanitizer's own mappings are larger than any limit.
    lines += chance(2) && !address_sanitized && !thread_sanitized
                 ? fmt::format("    memory_limit: {}MiB\n", 300 + below(300))
                 : "";
    return lines;
  }

  void make_typo(std::string& text) {
    std::size_t at = 0;
    do {
      at = below(text.size() - 1);
    } while (text[at] == ' ' && !chance(8));
    const char letter = static_cast<char>('a' + below(26));
    switch (below(4)) {
    case 0: text.erase(at, 1); break;
    case 1: text.insert(at, 1, letter); break;
    case 2: text[at] = letter; break;
    default: std::swap(text[at], text[at + 1]);
    }
  }

  // Modes would not keep root out.
  void make_unreadable() {
    remove_file(user);
    switch (below(4)) {
    case 0: std::filesystem::create_directory(user); break;
    case 1: std::filesystem::create_symlink(root / "unmounted/user.yaml", user); break;
    case 2: std::filesystem::create_symlink(user, user); break;
    default: write_file(user, std::string(user_text.size(), '\0')); // as after a power cut
    }
  }

  std::mt19937 random_;
  const std::array<const char*, 3> ids_{"reader", "mailer", "gallery"};
};

// Empty if the config is refused. No failure ends it, so that every plugin that can run is heard.
Testimony strict_boot(const LayerFiles& files) {
  LayeredHost host(files);
  try {
    host.configure_layers(
        {{.path = files.app}, {.path = files.user}, {.setting = "on_required_failure=continue"}});
  } catch (const bh::Exception&) {
    return {};
  }
  host.boot();
  return testimony_in(host.logged());
}

// What the witnesses say from the damage on.
Testimony run_damaged(RandomLayers& layers, Damage damage, Moment moment) {
  LayeredHost host(layers);
  if (moment == Moment::reload_from_no_layer) {
    write_file(layers.user, "");
  }
  if (moment != Moment::boot) {
    host.read().check();
  }
  const std::size_t before = host.logged().size();
  layers.damage(damage);
  static_cast<void>(host.read());
  return testimony_in(host.logged().substr(before));
}

BOOST_AUTO_TEST_CASE(no_plugin_runs_with_more_rights_than_the_intact_config_gave_it) {
  set_environment("WITNESS_HOST", std::to_string(::getpid()));
  const char* const wanted = std::getenv("BULKHEAD_SEEDS");
  const unsigned long seeds = wanted != nullptr        ? std::stoul(wanted)
                              : processes_start_slowly ? 15
                                                       : 120;
  std::size_t heard = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    RandomLayers layers(seed);
    layers.write();
    Testimony allowed = strict_boot(layers);
    const auto damage = static_cast<Damage>(seed % 5);
    const auto moment = static_cast<Moment>(seed % 2 == 0 ? 0 : 1 + seed / 2 % 2);
    const Testimony seen = run_damaged(layers, damage, moment);
    if (damage != Damage::failing_plugin) {
      layers.drop_entries_of_removed_plugins();
      allowed.merge(strict_boot(layers));
    }
    for (const auto& [id, rights] : seen) {
      const auto [first, last] = allowed.equal_range(id);
      const SeenRights& has = rights;
      BOOST_CHECK_MESSAGE(
          std::any_of(first, last, [&](const auto& each) { return has.is_within(each.second); }),
          "seed " << seed << ": " << id << " has gained a right by\n"
                  << layers.app_text << "---\n"
                  << layers.user_text);
    }
    heard += seen.size();
  }
  BOOST_CHECK_GT(heard, seeds / 3);
}

BOOST_AUTO_TEST_SUITE_END()

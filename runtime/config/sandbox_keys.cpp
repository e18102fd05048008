#include "config/sandbox_keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "config/key_kinds.hpp"
#include "sandbox/network_grant.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t least_cpu_percent = 5;
constexpr std::uint32_t most_cpu_percent = 100'000;

std::string read_granted_path(const ConfigNode& node, const Origin& origin) {
  const std::string_view text = node.text();
  if (text == home_in_grants || text.starts_with(std::string(home_in_grants) + "/")) {
    return std::string(text);
  }
  if (text.starts_with('$')) {
    node.refuse("can begin with no other variable than $BULKHEAD_HOME",
                "write that without braces, or ~/ for the user's home");
  }
  const std::string path = node.path(origin.directory);
  return text.ends_with('/') && !path.ends_with('/') ? path + "/" : path;
}

bool is_path_of_socket(std::string_view text) {
  return text.find('/') != std::string_view::npos && !is_range_of_addresses(text) &&
         !text.ends_with("/udp") && !text.ends_with("/tcp") &&
         text.find("://") == std::string_view::npos &&
         (text.starts_with('/') || text.starts_with('.') || text.find(':') > text.find('/') ||
          text.find(':') == 1);
}

std::string read_place_to_connect(const ConfigNode& node, const Origin& origin) {
  if (node.value().is(BH_INTEGER)) {
    return std::to_string(node.count(0, UINT16_MAX));
  }
  if (is_path_of_socket(node.value().string())) {
    return read_granted_path(node, origin);
  }
  const Result<NetworkGrant> grant = NetworkGrant::parse(node.value().string());
  if (!grant) {
    node.refuse(grant.error().reason, grant.error().fix);
  }
  return grant->text();
}

std::string read_place_to_listen(const ConfigNode& node, const Origin& origin) {
  const std::string_view text = node.value().string();
  if (node.value().is(BH_INTEGER) || Port::parse(text)) {
    return read_place_to_connect(node, origin);
  }
  if (!is_path_of_socket(text) || !text.ends_with('/')) {
    node.refuse(
        "must be a port, or a directory for Unix sockets",
        is_path_of_socket(text)
            ? "name the socket's directory, with a final `/`; the plugin may then write there"
            : "write it like 8080, 53/udp or /run/app/, with no host");
  }
  return read_granted_path(node, origin);
}

std::string read_name_pattern(const ConfigNode& node, const Origin&) {
  const std::string_view text = node.text();
  if (text.find('*') < text.size() - 1) {
    node.refuse("can have a `*` only at its end");
  }
  return std::string(text);
}

std::string read_variable_pattern(const ConfigNode& node, const Origin& origin) {
  if (node.text().find('=') != std::string_view::npos) {
    node.refuse("must be only the name of a variable", "set its value in the host's environment");
  }
  return read_name_pattern(node, origin);
}

struct GrantList {
  std::string_view name;
  std::vector<std::string> SandboxGrants::*member;
  std::string (*read_item)(const ConfigNode&, const Origin&);
  std::string_view description;
  std::string_view example;

  [[nodiscard]] bool has_ports() const { return name == "connect" || name == "listen"; }

  [[nodiscard]] Value written(std::string_view item) const {
    const std::optional<Port> port = has_ports() ? Port::parse(item) : std::nullopt;
    return port && !port->udp ? Value(std::uint32_t{port->number}) : Value(item);
  }
};

constexpr std::array<GrantList, 9> grant_lists{{
    {"read", &SandboxGrants::read, read_granted_path, "Files and directories that it may read.",
     "$BULKHEAD_HOME/photos"},
    {"write", &SandboxGrants::write, read_granted_path,
     "Files and directories that it may read and change.", "$BULKHEAD_HOME/cache/"},
    {"modules", &SandboxGrants::modules, read_granted_path,
     "Directories from which it may import Python modules and packages.", "$BULKHEAD_HOME/lib"},
    {"connect", &SandboxGrants::connect, read_place_to_connect,
     "Hosts with a port, ports at any host, and paths of Unix sockets, to which it may connect.",
     "api.example.com:443"},
    {"listen", &SandboxGrants::listen, read_place_to_listen,
     "Ports, and directories for Unix sockets, at which it may listen.", "$BULKHEAD_HOME/run/"},
    {"env", &SandboxGrants::env, read_variable_pattern,
     "Variables of the environment that it gets.", "LANG"},
    {"services", &SandboxGrants::services, read_name_pattern, "Services that it may call.",
     "credentials"},
    {"topics", &SandboxGrants::topics, read_name_pattern,
     "Topics that it may publish and subscribe to.", "photos.*"},
    {"provides", &SandboxGrants::provides, read_name_pattern,
     "Services that it may provide, beside the one that has its id and those in `shared`.",
     "forecast"},
}};

struct GrantFlag {
  std::string_view name;
  bool SandboxGrants::*member;
  std::string_view description;
};

constexpr std::array<GrantFlag, 4> grant_flags{{
    {"spawn", &SandboxGrants::spawn, "Whether it may start processes, in the same sandbox."},
    {"monitor", &SandboxGrants::monitor, "Whether it may have the host's report and metrics."},
    {"best_effort", &SandboxGrants::best_effort,
     "Whether it runs even where the system cannot enforce every rule."},
    {"explain", &SandboxGrants::explain,
     "Whether the report also names the files that its own system calls were refused."},
}};

std::vector<std::string> read_grant_list(const GrantList& list, const ConfigNode& node,
                                         const Origin& origin) {
  if (list.name == "env" && node.value().is(BH_MAP)) {
    node.refuse("must be a list of the host's variables to pass on",
                "to set variables, put `env` beside `sandbox`, and not in it");
  }
  const std::vector<ConfigNode> nodes =
      node.value().is(BH_INTEGER) ? std::vector{node} : node.texts();
  if (nodes.size() > most_grants_of_a_kind) {
    node.refuse("has more than 128 items");
  }
  std::vector<std::string> items;
  for (const ConfigNode& item : nodes) {
    if (items.emplace_back(list.read_item(item, origin)).size() > longest_grant) {
      item.refuse("is longer than 1,024 bytes");
    }
  }
  return items;
}

// A map changes only the keys that it has, as in any later layer. Whatever is empty grants nothing.
void read_sandbox(const ConfigNode& node, const Origin& origin, PluginConfig& plugin) {
  Rare<SandboxGrants>& sandbox = plugin.settings.sandbox;
  if (node.value().is(BH_BOOL)) {
    sandbox = node.flag() ? std::optional(SandboxGrants{}) : std::nullopt;
    return;
  }
  if (!node || (node.value().is(BH_MAP) && node.value().size() == 0)) {
    sandbox.emplace();
    return;
  }
  if (!node.value().is(BH_MAP)) {
    node.refuse("must be `true`, `false`, or a map of grants", "write it like {read: [/srv]}");
  }
  std::vector<std::string_view> names;
  std::ranges::transform(grant_lists, std::back_inserter(names), &GrantList::name);
  std::ranges::transform(grant_flags, std::back_inserter(names), &GrantFlag::name);
  node.expect_map(names);
  SandboxGrants& grants = sandbox ? *sandbox : sandbox.emplace();
  for (const GrantList& list : grant_lists) {
    if (node.mentions(list.name)) {
      grants.*list.member = read_grant_list(list, node[list.name], origin);
    }
  }
  for (const GrantFlag& flag : grant_flags) {
    if (node.mentions(flag.name)) {
      grants.*flag.member = node[flag.name] && node[flag.name].flag();
    }
  }
}

Value sandbox_schema() {
  Value properties = bh::map();
  for (const GrantList& list : grant_lists) {
    const Value item = list.has_ports() ? bh::list({"string", "integer"}) : bh::list({"string"});
    Value alone = bh::list({"array"});
    for (const View type : item.items()) {
      alone.push(type);
    }
    alone.push("null");
    Value examples = bh::list();
    examples.push(bh::list({list.example}));
    properties.add(list.name, bh::map({{"description", list.description},
                                       {"type", std::move(alone)},
                                       {"maxItems", most_grants_of_a_kind},
                                       {"items", bh::map({{"type", item}, {"minLength", 1}})},
                                       {"examples", std::move(examples)}}));
  }
  for (const GrantFlag& flag : grant_flags) {
    properties.add(flag.name, bh::map({{"description", flag.description},
                                       {"type", bh::list({"boolean", "null"})},
                                       {"default", false}}));
  }
  return bh::map({{"type", bh::list({"object", "boolean", "null"})},
                  {"additionalProperties", false},
                  {"patternProperties", bh::map({{"^x-", bh::map()}})},
                  {"properties", std::move(properties)}});
}

std::uint32_t read_cpu_percent(const ConfigNode& node) {
  const std::string_view text = node.value().string();
  std::uint32_t percent = 0;
  const char* const rest = std::from_chars(text.data(), text.data() + text.size(), percent).ptr;
  if (text != "off" && (text.substr(rest - text.data()) != "%" || percent < least_cpu_percent ||
                        percent > most_cpu_percent)) {
    node.refuse("must be a share of one core, from 5% to 100000%, or `off`",
                "write it like 50%, or 200% for two cores");
  }
  return percent;
}

} // namespace

Key<PluginConfig> sandbox_key() {
  return {"sandbox",
          "What an isolated plugin may reach. `true` grants nothing.",
          sandbox_schema(),
          read_sandbox,
          [](const PluginConfig& plugin) {
            return plugin.settings.sandbox ? describe_grants(*plugin.settings.sandbox)
                                           : Value(false);
          },
          IfEmpty::read};
}

Key<PluginConfig> cpu_limit_key() {
  return key_kinds::field(
      "cpu_limit", &PluginSettings::cpu_percent,
      "The most CPU time for an isolated plugin, as a share of one core, or `off`.",
      key_kinds::schema_of("string")
          .set("pattern", "^(off|[0-9]+%)$")
          .set("examples", bh::list({"50%"})),
      [](const ConfigNode& node, std::uint32_t& percent) { percent = read_cpu_percent(node); },
      [](std::uint32_t percent) { return percent == 0 ? "off" : std::to_string(percent) + "%"; });
}

Value describe_grants(const SandboxGrants& grants) {
  Value map = bh::map();
  for (const GrantList& list : grant_lists) {
    Value items = bh::list();
    for (const std::string& item : grants.*list.member) {
      items.push(list.written(item));
    }
    map.add(list.name, std::move(items));
  }
  for (const GrantFlag& flag : grant_flags) {
    map.add(flag.name, grants.*flag.member);
  }
  return map;
}

std::string line_that_grants(const SandboxGrants& grants, std::string_view key,
                             std::string_view item) {
  if (key == "spawn" || key == "monitor") {
    return fmt::format("{}: true", key);
  }
  const auto* const list = std::ranges::find(grant_lists, key, &GrantList::name);
  if (list == grant_lists.end()) {
    return {};
  }
  std::vector<std::string> items = grants.*list->member;
  std::erase(items, item);
  items.emplace_back(item);
  for (std::string& each : items) {
    each = write_json(list->written(each), false); // JSON is YAML, whatever is in the text
  }
  return fmt::format("{}: [{}]", key, fmt::join(items, ", "));
}

} // namespace bulkhead

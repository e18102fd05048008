// The spawn extension, one step at a time.
#pragma once

#include <bulkhead/ext/spawn.h>

#include "plugins/paths.hpp"
#include "support/host.hpp"

namespace bulkhead::test {

inline constexpr bh_child_descriptor piped_stdout{1, BH_CHILD_OUTPUT_PIPE, 0, nullptr};

struct Order {
  std::vector<std::string> arguments{}; // of the program
  std::vector<bh_child_descriptor> descriptors{piped_stdout};
  std::string program = test_binary("worker");
  const char* const* environment = nullptr;
  const char* directory = nullptr;
  std::uint32_t flags = 0;
  std::uint32_t timeout_ms = 0;
};

struct Workers : TestHost {
  explicit Workers(const std::string& settings = "max_children: 16") {
    add({.id = "plain"});
    boot_yaml("plugins: [{id: parent, use: plain, " + settings + "}]");
  }

  [[nodiscard]] bh::Context parent() const { return context_of("parent"); }

  bh_handle begin(const Order& order, std::function<void(bh::Result<bh::Resource>)> done) const {
    std::vector<const char*> words{order.program.c_str()};
    for (const std::string& argument : order.arguments) {
      words.push_back(argument.c_str());
    }
    words.push_back(nullptr);
    const bh_spawn_options options{sizeof options,
                                   order.flags,
                                   words.data(),
                                   order.environment,
                                   order.directory,
                                   order.descriptors.data(),
                                   static_cast<std::uint32_t>(order.descriptors.size()),
                                   BH_FOREVER,
                                   order.timeout_ms,
                                   0};
    return parent().begin(spawn.start, std::move(done), &options);
  }

  [[nodiscard]] bh::Result<bh::Resource> launch(const Order& order) const {
    std::optional<bh::Result<bh::Resource>> child;
    begin(order, [&](bh::Result<bh::Resource> started) { child = std::move(started); });
    wait_for([&] { return child.has_value(); });
    return std::move(*child);
  }

  [[nodiscard]] bh_handle pipe(const bh::Resource& child, std::uint32_t number) const {
    bh_handle handle = BH_NO_HANDLE;
    parent().check(spawn.stream(parent().raw(), child.handle(), number, &handle), "spawn.stream");
    return handle;
  }

  [[nodiscard]] std::string read_some(const bh::Resource& child) const {
    return std::string(await<bh::Value>(parent(), stream.read, pipe(child, 1), 1U << 16U)->bytes());
  }

  [[nodiscard]] std::string read_all(const bh::Resource& child) const {
    std::string all;
    for (std::string more; !(more = read_some(child)).empty();) {
      all += more;
    }
    return all;
  }

  [[nodiscard]] bh_exit ending(const bh::Resource& child) const {
    std::optional<bh_exit> seen;
    parent().begin(
        spawn.wait, [&](const auto& result) { seen = **result; }, child.handle());
    wait_for([&] { return seen.has_value(); });
    return *seen;
  }

  // Throws unless the child succeeds.
  [[nodiscard]] std::string output(const Order& order) const {
    const bh::Resource child = *launch(order);
    std::string all = read_all(child);
    return ending(child).status == 0 ? all : throw std::runtime_error("the child failed");
  }

  const bh_spawn_ext& spawn = context().extension<bh_spawn_ext>(BH_EXT_SPAWN);
  const bh_stream_ext& stream = context().extension<bh_stream_ext>(BH_EXT_STREAM);
};

} // namespace bulkhead::test

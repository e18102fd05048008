// A power cut after each system call of one credential write. The model promises no more than
// POSIX: a file's bytes are safe once it is flushed, and a name once its directory is. Until then
// the bytes may be dropped, torn or zeroed, and each name may have any of the files that it has
// had.
#include <boost/test/unit_test.hpp>

#include <bulkhead/ext/lock.h>
#include <sys/syscall.h>

#include <map>
#include <mutex>
#include <set>

#include "credentials/aftermath.hpp"
#include "lock/kernel_hook.hpp"
#include "os/raw_file.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

using Image = std::map<std::string, std::string>; // the content of each name

// Runs on the lifeboat, inside the hook.
class DiskModel {
public:
  explicit DiskModel(std::string directory) : directory_(std::move(directory)) {}

  std::set<Image> images;       // that some power cut so far could have left
  std::set<Image> final_images; // that one could leave now

  void observe() {
    const bool first = std::exchange(fresh_, false);
    std::map<std::string, Inode> now;
    for (const std::string& name : *os::raw::list(directory_, "")) {
      now[name] = pin(directory_ + "/" + name, first);
      bindings_.try_emplace(name, first ? std::set<Inode>{} : std::set<Inode>{absent});
    }
    for (auto& [name, inodes] : bindings_) {
      inodes.insert(now[name]);
    }
    final_images = possible_images();
    images.insert(final_images.begin(), final_images.end());
  }

  void flush(long descriptor) {
    const std::string path = "/proc/thread-self/fd/" + std::to_string(descriptor);
    if (!std::filesystem::is_directory(path)) {
      Content& file = files_.at(pin(path, false));
      file.safe = *file.pinned.read(4096);
      return;
    }
    for (auto& [name, inodes] : bindings_) {
      inodes.clear();
    }
  }

  // On the lifeboat too, in whose table the files are.
  void close() { files_.clear(); }

private:
  using Inode = std::uint64_t;
  static constexpr Inode absent = 0;

  struct Content {
    os::raw::RawFile pinned; // so that its inode is not used again
    std::string safe;
  };

  Inode pin(const std::string& path, bool is_safe) {
    os::raw::RawFile file = *os::raw::RawFile::open(path, os::raw::Links::follow);
    const Inode inode = file.facts()->inode;
    std::string safe = is_safe ? *file.read(4096) : "";
    files_.try_emplace(inode, Content{std::move(file), std::move(safe)});
    return inode;
  }

  [[nodiscard]] std::set<std::string> possible_contents(Inode inode) const {
    const Content& file = files_.at(inode);
    const std::string now = *file.pinned.read(4096);
    if (now == file.safe) {
      return {now};
    }
    return {now, file.safe, now.substr(0, now.size() / 2), std::string(now.size(), '\0')};
  }

  [[nodiscard]] std::set<Image> possible_images() const {
    std::set<Image> all{{}};
    for (const auto& [name, inodes] : bindings_) {
      std::set<Image> longer = inodes.contains(absent) ? all : std::set<Image>{};
      for (const Inode inode : inodes) {
        for (const std::string& content :
             inode != absent ? possible_contents(inode) : std::set<std::string>{}) {
          for (Image image : all) {
            image[name] = content;
            longer.insert(std::move(image));
          }
        }
      }
      all = std::move(longer);
    }
    return all;
  }

  std::string directory_;
  bool fresh_ = true;
  std::map<Inode, Content> files_;
  std::map<std::string, std::set<Inode>> bindings_;
};

struct Trial {
  std::set<std::string> faults;
  int flushes = 0;
  std::size_t images = 0;
};

void restore(const Home& home, const Image& image) {
  for (const auto& [name, content] : image) {
    // Time has passed, and whoever has the writer's PID now started after the marker was written.
    write_aged(home.directory / name, content, 86400);
  }
}

// `removed_flush` counts from 1, and 0 removes none.
Trial cut_the_power(const Outset& outset, int removed_flush) {
  const Home home;
  outset.arrange(home);
  Trial trial;
  DiskModel disk(home.directory.path());
  {
    std::mutex mutex; // the lifeboat begins the last read beside a release that is slow
    bool closed = false;
    std::optional<KernelHook> hook;
    const Writer writer(home);
    hook.emplace([&](const KernelCall& call) -> std::optional<long> {
      const std::lock_guard lock(mutex);
      if (call.number == SYS_openat && call.text(1).ends_with("/the-end")) {
        disk.close();
        closed = true;
      }
      if (closed) {
        return std::nullopt;
      }
      disk.observe();
      if (call.number == SYS_fsync && ++trial.flushes != removed_flush) {
        disk.flush(call.arguments[0]);
      }
      return std::nullopt;
    });
    writer.set("A", "new").check();

    const bh::Context context = writer.context();
    bool read = false;
    context.begin(
        context.extension<bh_lock_ext>(BH_EXT_LOCK).read, [&](const auto&) { read = true; },
        (home.directory / "the-end").c_str(), 0);
    writer.run_until([&] { return read; });
  }
  for (const Image& image : disk.images) {
    const Home rebooted;
    restore(rebooted, image);
    trial.faults.insert(fault_in_aftermath(rebooted, outset, disk.final_images.contains(image)));
  }
  trial.faults.erase("");
  trial.images = disk.images.size();
  return trial;
}

} // namespace

BOOST_AUTO_TEST_SUITE(credentials_power_cut)

BOOST_AUTO_TEST_CASE(leaves_the_old_file_or_the_new_and_blocks_nobody) {
  for (const Outset* outset : {&first_write(), &after_dead_holder()}) {
    const Trial trial = cut_the_power(*outset, 0);
    BOOST_TEST_MESSAGE(outset->name << ": " << trial.images << " states of the disk");
    BOOST_CHECK_GT(trial.images, 20);
    BOOST_CHECK_EQUAL(trial.faults.empty() ? "" : *trial.faults.begin(), "");
  }
}

BOOST_AUTO_TEST_CASE(is_caught_when_any_one_flush_is_removed) {
  const Outset plain{"a file", true, false, [](const Home&) {}};
  const char* const expected[] = {"a marker or claim of ours is empty or garbled",
                                  "the file is neither old nor new",
                                  "an acknowledged write is lost"};
  for (int flush = 1; flush <= 3; ++flush) {
    const Trial trial = cut_the_power(plain, flush);
    BOOST_CHECK_EQUAL(trial.flushes, 3);
    BOOST_CHECK_MESSAGE(trial.faults.contains(expected[flush - 1]), expected[flush - 1]);
  }
}

BOOST_AUTO_TEST_SUITE_END()

// What files.hpp and program.hpp need of a POSIX system.
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <stdexcept>
#include <sys/epoll.h>

#include "os/posix/descriptor.hpp"
#include "support/process_table.hpp"
#include "support/program.hpp"
#include "support/readable.hpp"

namespace bulkhead::test {

bool is_private(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 &&
         (status.st_mode & 0777) == (S_ISDIR(status.st_mode) ? 0700U : 0600U);
}

void keep_private(const std::string& path) {
  ::chmod(path.c_str(), 0600);
}

void open_to_others(const std::string& path) {
  ::chmod(path.c_str(), 0640);
}

void open_to_all(const std::string& path) {
  ::chmod(path.c_str(), 0777);
}

void make_irregular(const std::string& path) {
  if (::mkfifo(path.c_str(), 0600) != 0) {
    throw std::runtime_error("cannot make " + path);
  }
}

void set_age(const std::string& path, long seconds) {
  const timespec times[] = {{0, UTIME_OMIT}, {::time(nullptr) - seconds, 1}};
  ::utimensat(AT_FDCWD, path.c_str(), times, 0);
}

void set_environment(const std::string& name, const std::string& value) {
  ::setenv(name.c_str(), value.c_str(), 1);
}

Program::Program(const std::vector<std::string>& arguments, const Launch& launch) {
  write_file(files_ / "in", launch.input);
  write_file(files_ / "out", "");
  write_file(files_ / "err", "");
  std::vector<std::string> words;
  if (launch.descriptor_limit != 0) {
    words = {"sh", "-c", R"(ulimit -n "$0" && exec "$@")", std::to_string(launch.descriptor_limit)};
  }
  if (!launch.environment.empty()) {
    words.emplace_back("env");
    words.insert(words.end(), launch.environment.begin(), launch.environment.end());
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t index = 0; index < words.size(); ++index) {
    pointers[index] = words[index].data();
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, (files_ / "in").c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, (files_ / "out").c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addopen(&actions, 2, (files_ / "err").c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  if (!launch.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, launch.directory.c_str());
  }
  const int failure = posix_spawnp(&pid_, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw std::runtime_error("cannot run " + words[0]);
  }
}

Program::~Program() {
  if (pid_ != 0) {
    kill();
    ::waitpid(pid_, nullptr, 0);
  }
}

void Program::signal(int number) const {
  if (pid_ != 0) {
    ::kill(pid_, number);
  }
}

void Program::kill() const {
  signal(SIGKILL);
}

Ended Program::wait() {
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
}

bool is_running(std::int64_t process) {
  const std::string status = first_line_of("/proc/" + std::to_string(process) + "/stat");
  return !status.empty() && status[status.rfind(')') + 2] != 'Z';
}

std::function<bool(int)> watch_readable(int descriptor, PollMode trigger) {
  const auto poller = std::make_shared<os::Descriptor>(::epoll_create1(EPOLL_CLOEXEC));
  epoll_event wanted{EPOLLIN | (trigger == PollMode::edge ? std::uint32_t{EPOLLET} : 0U), {}};
  if (::epoll_ctl(poller->get(), EPOLL_CTL_ADD, descriptor, &wanted) != 0) {
    throw std::runtime_error("epoll refuses the descriptor");
  }
  return [poller](int wait_ms) {
    epoll_event event{};
    return os::uninterrupted([&] { return ::epoll_wait(poller->get(), &event, 1, wait_ms); }) == 1;
  };
}

} // namespace bulkhead::test

#include "system/console.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "os/posix/write_signals.hpp"

namespace bulkhead::os {

std::vector<std::string> begin_console(int count, char** arguments) {
  survive_file_size_limit();
  return {arguments + (count > 0 ? 1 : 0), arguments + count};
}

bool is_terminal(std::FILE* stream) {
  return ::isatty(fileno(stream)) != 0;
}

bool write_text(std::FILE* stream, std::string_view text) {
  return (text.empty() || std::fwrite(text.data(), text.size(), 1, stream) == 1) &&
         std::fflush(stream) == 0;
}

bool write_unbuffered(std::FILE* stream, std::string_view text) {
  const int number = fileno(stream);
  while (!text.empty()) {
    const ssize_t count = write_without_signal(
        SIGPIPE, text.size(), [&] { return ::write(number, text.data(), text.size()); });
    if (count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) { // whoever shares the stream has made it non-blocking
      pollfd writable{number, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

OwnStreams take_standard_streams() {
  const OwnStreams own{::fdopen(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), "r"),
                       ::fdopen(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w")};
  const int nothing = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  ::dup2(nothing, STDIN_FILENO);
  ::close(nothing);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  return own;
}

std::string read_unbuffered(std::FILE* stream) {
  std::string bytes(std::size_t{64} * 1024, '\0');
  for (;;) {
    const ssize_t count = ::read(fileno(stream), bytes.data(), bytes.size());
    if (count >= 0 || (errno != EAGAIN && errno != EINTR)) {
      bytes.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
      return bytes;
    }
    pollfd readable{fileno(stream), POLLIN, 0};
    ::poll(&readable, 1, -1);
  }
}

std::string describe_write_failure(int code) {
  return std::strerror(code) + file_size_limit_remark(code);
}

std::optional<std::uint64_t> native_descriptor(unsigned number) {
  return ::fcntl(static_cast<int>(number), F_GETFD) >= 0 ? std::optional(number) : std::nullopt;
}

} // namespace bulkhead::os

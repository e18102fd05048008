// HTTP with libcurl's multi interface: a library that opens its own sockets, and wants to be told
// when they are ready. Each socket takes a lease from the plugin's reserve, and a poll watch.
// libcurl 7.88 also opens a socket pair of its own without close-on-exec, which `bulkhead check`
// rightly reports.
//
//   bulkhead call bulkhead.yaml fetcher get '{"url": "http://127.0.0.1:8000/"}' --home /tmp/home
#include <bulkhead/bulkhead.hpp>
#include <curl/curl.h>
#include <unistd.h>

#include <map>

namespace {

// The multi handle wakes itself through a socket pair, for which it asks nobody.
constexpr uint32_t curl_descriptors = 2;

struct Get {
  std::string url;
  BH_FIELDS(url)
};

class Fetcher {
public:
  Fetcher(bh::Context context, bh::View) : context_(context) {
    const bh_quota_usage usage = quota_.usage();
    if (usage.reserve <= curl_descriptors) {
      throw bh::Exception(BH_ERROR_QUOTA, "it needs a reserve of 3 or more", "raise `fds.reserve`");
    }
    own_lease_ = *quota_.try_lease(curl_descriptors);
    multi_ = curl_multi_init();
    // So libcurl queues the transfers for which the reserve has no socket.
    curl_multi_setopt(multi_, CURLMOPT_MAX_TOTAL_CONNECTIONS,
                      long{usage.reserve - curl_descriptors});
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }

  ~Fetcher() {
    while (!transfers_.empty()) {
      end(transfers_.begin()->first);
    }
    curl_multi_cleanup(multi_);
  }

  static bh::Methods<Fetcher> methods() { return {{"get", &Fetcher::get}}; }

  void get(const Get& wanted, const bh::Call& call) {
    CURL* const easy = curl_easy_init();
    Transfer& transfer = transfers_.emplace(easy, Transfer{call.request}).first->second;
    curl_easy_setopt(easy, CURLOPT_URL, wanted.url.c_str());
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, this);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, this);
    curl_multi_add_handle(multi_, easy);
  }

  void abandoned(bh_handle request) {
    for (const auto& [easy, transfer] : transfers_) {
      if (transfer.request.handle() == request) {
        return end(easy);
      }
    }
  }

private:
  struct Transfer {
    bh::Request request;
    std::string body{};
  };
  struct Socket {
    bh::Resource lease;
    bh::PollWatch watch;
  };

  static size_t keep_body(char* bytes, size_t, size_t size, Transfer* transfer) {
    return transfer->body.append(bytes, size).size() < BH_VALUE_MAX_SIZE / 2 ? size : 0;
  }

  static curl_socket_t open_socket(Fetcher* self, curlsocktype, curl_sockaddr* address) {
    bh::Result<bh::Resource> slot = self->quota_.try_lease(1);
    const int socket = slot ? ::socket(address->family, address->socktype | SOCK_CLOEXEC, 0) : -1;
    if (socket >= 0) {
      self->sockets_[socket].lease = *std::move(slot);
    }
    return socket;
  }

  static int close_socket(Fetcher* self, curl_socket_t socket) {
    self->sockets_.erase(socket);
    return ::close(socket);
  }

  static int watch_socket(CURL*, curl_socket_t socket, int wanted, Fetcher* self, void*) {
    self->sockets_[socket].watch = {};
    if (wanted == CURL_POLL_REMOVE) {
      return 0;
    }
    const auto ready = [=](uint32_t events) {
      self->drive(socket, ((events & BH_POLL_READ) != 0 ? CURL_CSELECT_IN : 0) |
                              ((events & BH_POLL_WRITE) != 0 ? CURL_CSELECT_OUT : 0));
    };
    const uint32_t events = ((wanted & CURL_POLL_IN) != 0 ? BH_POLL_READ : 0) |
                            ((wanted & CURL_POLL_OUT) != 0 ? BH_POLL_WRITE : 0);
    // No exception may unwind through libcurl.
    bh::shield(self->context_.raw(), [&] {
      self->sockets_[socket].watch = bh::Poll(self->context_).watch(socket, events, ready);
    });
    return 0;
  }

  static int set_timer(CURLM*, long delay_ms, Fetcher* self) {
    self->context_.cancel(self->timer_);
    bh::shield(self->context_.raw(), [&] {
      self->timer_ =
          self->context_.after(delay_ms < 0 ? BH_FOREVER : static_cast<uint32_t>(delay_ms),
                               [self] { self->drive(CURL_SOCKET_TIMEOUT, 0); });
    });
    return 0;
  }

  void drive(curl_socket_t socket, int events) {
    int count = 0;
    curl_multi_socket_action(multi_, socket, events, &count);
    while (const CURLMsg* const done = curl_multi_info_read(multi_, &count)) {
      const Transfer& transfer = transfers_.at(done->easy_handle);
      long status = 0;
      curl_easy_getinfo(done->easy_handle, CURLINFO_RESPONSE_CODE, &status);
      if (done->data.result == CURLE_OK) {
        transfer.request.reply(bh::map({{"status", status}, {"body", transfer.body}}));
      } else {
        transfer.request.fail({BH_ERROR_UNAVAILABLE, curl_easy_strerror(done->data.result)});
      }
      end(done->easy_handle);
    }
  }

  void end(CURL* easy) {
    curl_multi_remove_handle(multi_, easy);
    transfers_.erase(easy);
    curl_easy_cleanup(easy);
  }

  bh::Context context_;
  bh::Quota quota_{context_};
  bh::Resource own_lease_;
  CURLM* multi_ = nullptr;
  bh_handle timer_ = BH_NO_HANDLE;
  std::map<CURL*, Transfer> transfers_;
  std::map<curl_socket_t, Socket> sockets_;
};

} // namespace

BH_PLUGIN_ENTRY(fetcher) {
  static const bh::Manifest<Fetcher> manifest(
      {.id = "fetcher", .version = "1.0.0", .provides = {{"fetcher"}}, .descriptor_reserve = 8});
  return manifest.raw();
}

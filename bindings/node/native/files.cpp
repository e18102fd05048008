#include "files.hpp"

#include <fcntl.h>
#include <uv.h>

#include <cstdint>
#include <memory>
#include <utility>

namespace bulkhead::node {
namespace {

// Holds a received file open, under a number that Node's `fs` takes.
class HeldFile {
public:
  explicit HeldFile(const bh_lent_file& file) : file_(&file), number_(number_of(file)) {
    file.retain(&file);
  }
  HeldFile(const HeldFile&) = delete;
  HeldFile& operator=(const HeldFile&) = delete;
  ~HeldFile() { close(); }

  [[nodiscard]] int number() const { return number_; }

  void close() {
    if (const bh_lent_file* const file = std::exchange(file_, nullptr)) {
      free_number(number_);
      file->release(file);
    }
  }

private:
#ifdef _WIN32
  // A number owns its handle, so it gets a duplicate. Without one, each use of it fails with EBADF.
  static int number_of(const bh_lent_file& file) {
    HANDLE copy = nullptr;
    if (::DuplicateHandle(::GetCurrentProcess(), reinterpret_cast<HANDLE>(file.descriptor),
                          ::GetCurrentProcess(), &copy, 0, FALSE, DUPLICATE_SAME_ACCESS) == 0) {
      return -1;
    }
    const int number = uv_open_osfhandle(copy);
    if (number < 0) {
      ::CloseHandle(copy);
    }
    return number;
  }

  // Only Node's own C library knows the number. Without a callback, libuv needs no loop.
  static void free_number(int number) {
    uv_fs_t request;
    uv_fs_close(nullptr, &request, number, nullptr);
    uv_fs_req_cleanup(&request);
  }
#else
  static int number_of(const bh_lent_file& file) {
    return static_cast<int>(file.descriptor);
  }
  static void free_number(int) {}
#endif

  const bh_lent_file* file_; // null once it is closed
  int number_;
};

std::int64_t descriptor_of(int number) {
#ifdef _WIN32
  return number < 0 ? -1 : reinterpret_cast<std::intptr_t>(uv_get_osfhandle(number));
#else
  return number;
#endif
}

// The members of `useFileClass`'s argument. Each environment, such as a worker's, has its own.
Napi::Value from_file_class(Napi::Env env, const char* member) {
  return env.GetInstanceData<Napi::ObjectReference>()->Get(member);
}

} // namespace

void export_file_functions(Napi::Env env, Napi::Object exports) {
  exports["useFileClass"] = Napi::Function::New(env, [](const Napi::CallbackInfo& info) {
    info.Env().SetInstanceData(new Napi::ObjectReference(Napi::Persistent(info[0].ToObject())));
  });
  exports["closeFile"] = Napi::Function::New(env, [](const Napi::CallbackInfo& info) {
    info[0].As<Napi::External<HeldFile>>().Data()->close();
  });
}

Napi::Value receive_file(Napi::Env env, const bh_lent_file& file) {
  auto held = std::make_unique<HeldFile>(file);
  const auto handle = Napi::External<HeldFile>::New(
      env, held.get(), [](Napi::Env, const HeldFile* collected) { delete collected; });
  const int number = held.release()->number();
  return from_file_class(env, "LentFile")
      .As<Napi::Function>()
      .New({handle, Napi::Number::New(env, number), Napi::Number::New(env, file.access)});
}

std::optional<bh_lent_file> file_to_lend(Napi::Object object) {
  const Napi::Value method = object.Get(from_file_class(object.Env(), "loanTerms"));
  if (!method.IsFunction()) {
    return std::nullopt;
  }
  const Napi::Object terms = method.As<Napi::Function>().Call(object, {}).ToObject();
  return bh_file_to_lend(descriptor_of(terms.Get("fd").ToNumber()), terms.Get("access").ToNumber());
}

const char* obstacle_to_lending(const bh_lent_file& file) {
#ifdef _WIN32
  return file.descriptor < 0 ? "is closed" : nullptr;
#else
  const int flags = ::fcntl(static_cast<int>(file.descriptor), F_GETFL);
  if (flags < 0) {
    return "is closed";
  }
  if ((file.access & BH_LEND_READ) != 0 && (flags & O_ACCMODE) == O_WRONLY) {
    return "is not open for reading";
  }
  if ((file.access & BH_LEND_WRITE) != 0 && (flags & O_ACCMODE) == O_RDONLY) {
    return "is not open for writing";
  }
  return nullptr;
#endif
}

} // namespace bulkhead::node

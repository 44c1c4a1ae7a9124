// Preloaded, it counts the locks, allocations and writes that libfpprobe.so makes on each thread.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace {

thread_local uint64_t slow_calls = 0;

void Count(const void* caller) {
  Dl_info object{};
  if (dladdr(caller, &object) != 0 && std::strstr(object.dli_fname, "libfpprobe") != nullptr) {
    ++slow_calls;
  }
}

template <typename Function>
Function* Next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void* __libc_malloc(size_t size);

uint64_t SlowCallsOnThisThread() { return slow_calls; }

void* malloc(size_t size) noexcept {
  Count(__builtin_return_address(0));
  return __libc_malloc(size);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  Count(__builtin_return_address(0));
  return Next<int(pthread_mutex_t*)>("pthread_mutex_lock")(mutex);
}

ssize_t write(int fd, const void* buf, size_t n) {
  Count(__builtin_return_address(0));
  return Next<ssize_t(int, const void*, size_t)>("write")(fd, buf, n);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

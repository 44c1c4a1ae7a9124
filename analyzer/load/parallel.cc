#include "analyzer/load/parallel.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace fpprobe::analyzer {
namespace {

size_t UsableThreads() {
  // Beyond this the disk and the allocator set the pace.
  constexpr size_t kMostThreads = 8;
  size_t cores = std::thread::hardware_concurrency();
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores = CPU_COUNT(&allowed);
  }
#endif
  // Each thread's stack and heap take some 70 MB of address space, used or not.
  rlimit limit{};
  const bool capped = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return std::min(cores, capped ? 2 : kMostThreads);
}

}  // namespace

void ForEachInParallel(size_t count, size_t most_threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t failed = count;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (index < failed) failure = std::current_exception();
        failed = std::min(failed, index);
      }
    }
  };
  size_t threads = std::min(count, most_threads);
  if (threads > 1) threads = std::min(threads, UsableThreads());
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < threads) {
    try {
      helpers.emplace_back(take_turns);
    } catch (const std::exception&) {
      break;  // Those that did start do it all.
    }
  }
  take_turns();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace fpprobe::analyzer

// Shows on one line of a terminal how far a long analysis has come, and leaves nothing behind.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace fpprobe {

class Progress {
 public:
  // Shows nothing.
  Progress() = default;
  // Shows nothing unless `descriptor` is a terminal, nor before `delay` has passed.
  explicit Progress(int descriptor,
                    std::chrono::milliseconds delay = std::chrono::milliseconds(500));
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // A stage whose `total` is 0 shows no percentage.
  // Another thread asks `item` now and then what the stage is working on.
  void Begin(const char* stage, uint64_t total = 0, std::function<std::string()> item = {});
  // Any thread may call it.
  void Advance(uint64_t amount) { done_.fetch_add(amount, std::memory_order_relaxed); }

 private:
  void Show(int descriptor, std::chrono::milliseconds delay);

  std::mutex mutex_;
  std::condition_variable ending_;
  bool ended_ = false;
  const char* stage_ = "";
  uint64_t total_ = 0;
  std::function<std::string()> item_;
  std::atomic<uint64_t> done_ = 0;
  std::thread painter_;
};

}  // namespace fpprobe

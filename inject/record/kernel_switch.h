// Switches CUPTI's kernel records off and on while the program launches. CUPTI has one switch for
// all threads, so it stays on for as long as any launch that is to be traced is under way.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "inject/cuda/cupti_api.h"

namespace fpprobe::inject {

// Thread-safe. It takes the records to be on at first, and locks only to change that.
class KernelSwitch {
 public:
  explicit KernelSwitch(const CuptiApi& cupti) : cupti_(cupti) {}

  // Records are on from then until the Release, which must follow even if this throws
  // std::runtime_error.
  void Hold();
  void Release() { --holders_; }
  // Whether they are off. A launch may get a record all the same, if another thread holds them on
  // before it is through.
  bool TryOff() { return !on_.load(std::memory_order_relaxed) || SwitchOff(); }
  // CUPTI is never called again, as it may have another client.
  void Close();

 private:
  bool SwitchOff();

  const CuptiApi& cupti_;
  std::atomic<uint64_t> holders_ = 0;
  std::atomic<bool> on_ = true;
  std::mutex mutex_;
  bool closed_ = false;
};

}  // namespace fpprobe::inject

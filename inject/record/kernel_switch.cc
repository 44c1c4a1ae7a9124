#include "inject/record/kernel_switch.h"

namespace fpprobe::inject {

void KernelSwitch::Hold() {
  ++holders_;
  if (on_) return;
  const std::lock_guard lock(mutex_);
  if (on_ || closed_) return;
  FPPROBE_CUPTI_CALL(cupti_, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  on_ = true;
}

bool KernelSwitch::SwitchOff() {
  if (holders_ != 0) return false;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || closed_) return false;
  // In this order, a Hold either is counted here or sees that it must wait for the lock.
  if (!on_.exchange(false)) return true;
  if (holders_ == 0) {
    if (cupti_.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS) {
      return true;
    }
    ++holders_;  // For good.
  }
  on_ = true;
  return false;
}

void KernelSwitch::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

}  // namespace fpprobe::inject

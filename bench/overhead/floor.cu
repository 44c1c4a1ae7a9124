// The least that a CUPTI tracer can cost: it asks for kernel records and throws them away.
// With FLOOR_API_CALLS set it asks for the records of API calls too. With FLOOR_OFF set it
// switches kernel records off again soon after the first. It has no device code.

#include <cupti.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

constexpr size_t kBufferBytes = 1 << 20;

std::atomic<size_t> discarded_bytes{0};

void Check(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  std::fprintf(stderr, "floor: CUPTI failed with status %d\n", result);
  std::_Exit(EXIT_FAILURE);
}

void SwitchOffSoon() {
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  Check(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

void GiveBuffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  static std::atomic<bool> is_settled{std::getenv("FLOOR_OFF") == nullptr};
  if (!is_settled.exchange(true)) std::thread(SwitchOffSoon).detach();
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  *size = kBufferBytes;
  *most_records = 0;
}

void DiscardBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                   size_t used) {
  discarded_bytes += used;
  std::free(buffer);
}

void Finish() {
  Check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  std::fprintf(stderr, "floor: discarded %zu bytes\n", discarded_bytes.load());
}

}  // namespace

extern "C" int InitializeInjection() {
  Check(cuptiActivityRegisterCallbacks(GiveBuffer, DiscardBuffer));
  Check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  if (std::getenv("FLOOR_API_CALLS") != nullptr) {
    Check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER));
    Check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME));
  }
  std::atexit(Finish);
  return 1;
}

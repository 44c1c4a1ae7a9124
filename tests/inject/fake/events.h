// What the made-up driver tells the made-up CUPTI. Every figure that they report is invented.
#pragma once

#include <cupti.h>

#include <cstdint>

namespace fpprobe::fake {

inline constexpr const char* kDeviceName = "Made-up GPU";
// A launch takes this long for each block of its grid.
inline constexpr uint64_t kNsPerBlock = 1000;

uint32_t NextCorrelation();

// Each does nothing unless a subscriber has asked for it.
void AnnounceResource(CUpti_CallbackId id, const CUpti_ResourceData& data);
void AnnounceCall(CUpti_CallbackId id, const CUpti_CallbackData& data);

union ActivityRecord {
  CUpti_Activity any;
  CUpti_ActivityKernel10 kernel;
  CUpti_ActivityMemcpy6 copy;
  CUpti_ActivityAPI call;
};
void QueueActivity(const ActivityRecord& record);

}  // namespace fpprobe::fake

// What the made-up driver tells the made-up CUPTI. Every figure that they report is invented.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "inject/cuda/activity_records.h"

namespace fpprobe::fake {

inline constexpr const char* kDeviceName = "Made-up GPU";
// A launch takes this long for each block of its grid.
inline constexpr uint64_t kNsPerBlock = 1000;
// The first argument of any launch that may get a sampling twin.
inline constexpr uint64_t kFirstArgument = 0x1122334455667788;

// The SM clock that the made-up NVML reads, and why it is so low.
inline constexpr unsigned kSmClockMhz = 1234;
inline constexpr unsigned kThrottleReasons = 0x4;
inline constexpr const char* kBusId = "ffff:ff:1f.0";
// Each launch gives that many PC samples at that address.
inline constexpr uint32_t kSamplesPerLaunch = 7;
inline constexpr uint32_t kSampledAddress = 0x20;

uint32_t NextCorrelation();
// How often kernel records have been switched off.
uint64_t KernelSwitchOffs();
// An error if the environment asks for that function to fail.
CUptiResult OutcomeOf(std::string_view function);

// Each does nothing unless a subscriber has asked for it.
void AnnounceResource(CUpti_CallbackId id, const CUpti_ResourceData& data);
void AnnounceCall(CUpti_CallbackId id, const CUpti_CallbackData& data);

// A green context has that many SMs.
inline constexpr uint32_t kGreenSms = 16;
// Calls that do nothing but pass their callbacks and change the state below.
void MakeRareCall(std::string_view name);
void RecordNewEvent(unsigned flags);
// Null for any other id.
const char* NameOfRareCall(CUpti_CallbackId id);
bool IsCapturing();

union ActivityRecord {
  CUpti_Activity any;
  inject::KernelRecord kernel;
  inject::CopyRecord copy;
  CUpti_ActivityAPI call;
  inject::MigrationRecord migration;
};
void QueueActivity(const ActivityRecord& record);
// Returns once the subscriber has read all records so far, on this thread or another.
void AwaitRecords();
void QueuePcSamples(const std::string& cubin, const std::string& kernel);

}  // namespace fpprobe::fake

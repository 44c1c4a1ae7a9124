// Finds out whether a CUPTI whose headers were never checked lays its records out as expected.
//
// A library has one layout for each kind of record. So one record that agrees with what the
// callbacks saw settles its kind for good, and an odd record beside or after it stops nothing.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "inject/cuda/activity_records.h"
#include "inject/cuda/call_router.h"
#include "inject/host/correlation_ring.h"
#include "inject/host/process.h"

namespace fpprobe::inject {

// Not thread-safe, but for its handlers.
class RecordCheck {
 public:
  void Watch(CallRouter& router);

  // Follows no pointer in the record.
  void Examine(const CUpti_Activity& record);
  // Why the records since the last call must not be read, if that is so.
  std::optional<std::string> TakeMismatch();

 private:
  void ExamineKernel(const KernelRecord& record);
  template <typename Record>
  void ExamineTimes(const CUpti_Activity& record, const char* mismatch);
  bool AreSane(uint64_t start_ns, uint64_t end_ns) const;

  const uint64_t began_ns_ = NowNs();
  // For each driver call, the digest of its shape if it is a launch.
  CorrelationRing digests_;
  std::atomic<bool> saw_launch_ = false;
  std::set<CUpti_ActivityKind> confirmed_;
  std::map<CUpti_ActivityKind, const char*> mismatches_;
};

}  // namespace fpprobe::inject

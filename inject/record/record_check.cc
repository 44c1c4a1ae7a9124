#include "inject/record/record_check.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <functional>
#include <string_view>
#include <utility>

#include "inject/cuda/call_kinds.h"
#include "inject/cuda/launch_call.h"
#include "inject/record/api_log.h"

namespace fpprobe::inject {
namespace {

// Never 0, which stands for a call that is no launch.
uint32_t DigestOfShape(const std::array<uint32_t, 6>& grid_and_block) {
  return std::hash<std::string_view>()(
             {reinterpret_cast<const char*>(grid_and_block.data()), sizeof(grid_and_block)}) |
         1;
}

bool PointsNowhere(const char* pointer) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(pointer) % getpagesize();
  unsigned char resident = 0;
  return pointer != nullptr && mincore(const_cast<char*>(pointer - offset), 1, &resident) != 0 &&
         errno == ENOMEM;
}

bool ClustersTileGrid(const KernelRecord& record) {
  const auto tiles = [](uint32_t cluster, uint32_t grid) {
    return cluster != 0 && grid % cluster == 0;
  };
  return (record.clusterX | record.clusterY | record.clusterZ) == 0 ||
         (tiles(record.clusterX, record.gridX) && tiles(record.clusterY, record.gridY) &&
          tiles(record.clusterZ, record.gridZ));
}

}  // namespace

void RecordCheck::Watch(CallRouter& router) {
  // The driver has kernels of its own, for copies and the like.
  router.OnEnterIf(
      [](std::string_view name) { return !IsTrivialCall(name) && !IsKernelLaunch(name); },
      [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
        digests_.Note(call.correlationId, 0);
      });
  router.OnEnterIf(IsKernelLaunch, [this](CUpti_CallbackId id, const CUpti_CallbackData& call) {
    const LaunchShape shape = ReadLaunchCall(id, call).shape;
    digests_.Note(call.correlationId,
                  DigestOfShape({shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0],
                                 shape.block[1], shape.block[2]}));
    saw_launch_.store(true, std::memory_order_relaxed);
  });
}

// Another field, taken for a time, is off by decades. The margin is for a clock that was set.
bool RecordCheck::AreSane(uint64_t start_ns, uint64_t end_ns) const {
  constexpr uint64_t kDayNs = 86'400'000'000'000;
  const auto is_sane = [&](uint64_t ns) {
    return ns == 0 || (ns < NowNs() + kDayNs && ns + kDayNs > began_ns_);
  };
  return is_sane(start_ns) && is_sane(end_ns);
}

template <typename Record>
void RecordCheck::ExamineTimes(const CUpti_Activity& record, const char* mismatch) {
  const auto& timed = RecordAs<Record>(record);
  if (!AreSane(timed.start, timed.end)) {
    mismatches_.emplace(record.kind, mismatch);
  } else if (timed.start != 0 && timed.end >= timed.start) {
    confirmed_.insert(record.kind);
  }
}

void RecordCheck::ExamineKernel(const KernelRecord& record) {
  const auto object = [&](const char* mismatch) {
    mismatches_.emplace(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, mismatch);
  };
  if (!AreSane(record.start, record.end)) return object("a kernel's times are outside the run");
  if (PointsNowhere(record.name)) return object("a kernel's name is not in memory");

  const std::optional<uint32_t> digest = digests_.Find(record.correlationId);
  if (!digest) {
    // OptiX's launches pass no callback, and some releases give a graph's kernels wrong ids.
    constexpr uint8_t kCommandList = 3;
    const bool excused = digests_.IsForgotten(record.correlationId) ||
                         record.launchType == kCommandList || record.graphId != 0;
    if (saw_launch_ && !excused) object("a kernel's correlation id is that of no call");
    return;
  }
  if (digest == 0) return;
  const auto size = [](int32_t extent) { return static_cast<uint32_t>(extent); };
  if (digest != DigestOfShape({size(record.gridX), size(record.gridY), size(record.gridZ),
                               size(record.blockX), size(record.blockY), size(record.blockZ)})) {
    return object("a kernel's grid or block is not that of its launch");
  }
  if (record.graphId != 0 || !ClustersTileGrid(record)) {
    return object("a kernel's graph or cluster is not that of its launch");
  }
  if (record.start != 0 && record.end >= record.start) {
    confirmed_.insert(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  }
}

void RecordCheck::Examine(const CUpti_Activity& record) {
  if (confirmed_.contains(record.kind)) return;
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return ExamineKernel(RecordAs<KernelRecord>(record));
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return ExamineTimes<CUpti_ActivityAPI>(record, "a call's times are outside the run");
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return ExamineTimes<CopyRecord>(record, "a copy's times are outside the run");
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return ExamineTimes<PeerCopyRecord>(record, "a peer copy's times are outside the run");
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return ExamineTimes<MemsetRecord>(record, "a memset's times are outside the run");
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return ExamineTimes<MigrationRecord>(record, "a migration's times are outside the run");
    case CUPTI_ACTIVITY_KIND_JIT:
      return ExamineTimes<JitRecord>(record, "a compilation's times are outside the run");
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return ExamineTimes<OverheadRecord>(record, "an overhead's times are outside the run");
    default:
      return;
  }
}

std::optional<std::string> RecordCheck::TakeMismatch() {
  for (const auto& [kind, mismatch] : std::exchange(mismatches_, {})) {
    if (!confirmed_.contains(kind)) return mismatch;
  }
  return std::nullopt;
}

}  // namespace fpprobe::inject

#include "inject/record/activity_reader.h"

#include <utility>
#include <vector>

#include "inject/cuda/cupti_version.h"
#include "inject/cuda/later_constants.h"
#include "inject/cuda/shared_clock.h"
#include "inject/host/guarded.h"
#include "inject/host/tool_cpu.h"
#include "sass/rewrite/twin_name.h"

namespace fpprobe::inject {
namespace {

ActivityReader* the_reader = nullptr;

// The other kind of kernel record would make kernels run one at a time.
constexpr std::array kActivityKinds = {
    CUPTI_ACTIVITY_KIND_MEMCPY,   CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,   CUPTI_ACTIVITY_KIND_JIT,
    CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};

template <typename T>
std::array<uint32_t, 3> Extents(T x, T y, T z) {
  return {static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
}

}  // namespace

ActivityReader::ActivityReader(Services& services)
    : cupti_(services.cupti),
      functions_(services.functions),
      green_contexts_(services.green_contexts),
      launches_(services.launches),
      stretches_(services.stretches),
      transfers_(services.transfers),
      writer_(services.writer),
      api_calls_(services.cupti, services.launch_calls, services.launches, services.writer) {}

void ActivityReader::WatchEntries(CallRouter& router) {
  api_calls_.WatchEntries(router);
  if (IsUncheckedCupti(cupti_.version)) check_.emplace().Watch(router);
}

void ActivityReader::Start() {
  the_reader = this;
  buffers_.Stock();
  ShareClockWith(cupti_);
  cupti_.Check(cupti_.cuptiActivityRegisterCallbacks(GiveBuffer, TakeBuffer),
               "cuptiActivityRegisterCallbacks");
  for (const CUpti_ActivityKind kind : kActivityKinds) {
    cupti_.Check(cupti_.cuptiActivityEnable(kind), "cuptiActivityEnable");
  }
  api_calls_.AskForRecords(true);
  started_ = true;
}

void ActivityReader::Stop() {
  if (!started_.exchange(false)) return;
  stretches_.Close();
  // What CUPTI refuses to switch off was never on.
  for (const CUpti_ActivityKind kind : kActivityKinds) cupti_.cuptiActivityDisable(kind);
  cupti_.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  api_calls_.AskForRecords(false);
  TakeRecords(/*forced=*/true);
  Mute();
  // Another thread may have had a buffer since.
  FPPROBE_CUPTI_CALL(cupti_, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void ActivityReader::StartMigrations() {
  std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> counters;
  for (const auto kind : {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD}) {
    counters.push_back({.scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
                        .kind = kind,
                        .enable = 1});
  }
  FPPROBE_CUPTI_CALL(cupti_, cuptiActivityConfigureUnifiedMemoryCounter, counters.data(),
                     counters.size());
  FPPROBE_CUPTI_CALL(cupti_, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void ActivityReader::Flush(bool forced) {
  if (!started_) return;
  TakeRecords(forced);
  buffers_.Stock();
}

void ActivityReader::TakeRecords(bool forced) {
  cupti_.Check(cupti_.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0),
               "cuptiActivityFlushAll");
  {
    const std::lock_guard lock(mutex_);
    api_calls_.Flush();
  }
  size_t dropped = 0;
  cupti_.Check(cupti_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped),
               "cuptiActivityGetNumDroppedRecords");
  dropped_ += dropped;
  writer_.AddLoss("dropped_activity_records", dropped);
}

// Without a buffer CUPTI drops records, and counts them.
void ActivityReader::GiveBuffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = the_reader->muted_ ? nullptr : the_reader->buffers_.Take();
  *size = *buffer != nullptr ? BufferPool::kBufferBytes : 0;
  *most_records = 0;
}

void ActivityReader::TakeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                                size_t /*size*/, size_t used) {
  if (!the_reader->muted_ && used != 0) {
    const ToolCpu meter;
    RunGuarded([&] { the_reader->ReadBuffer(buffer, used); },
               [](const std::string& error) {
                 ++the_reader->dropped_;
                 the_reader->writer_.AddLoss("unread_activity_buffers", 1);
                 the_reader->writer_.Notice(error + "; some records are lost");
               });
  }
  the_reader->buffers_.GiveBack(buffer);
}

// The trace is left without its end, so that what it lacks is not taken for the program's time.
bool ActivityReader::PassesCheck(uint8_t* buffer, size_t used) {
  if (mismatched_) return false;
  if (!check_) return true;
  CUpti_Activity* record = nullptr;
  while (cupti_.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    check_->Examine(*record);
  }
  const std::optional<std::string> mismatch = check_->TakeMismatch();
  if (!mismatch) return true;
  mismatched_ = true;
  writer_.Notice("can't read the records of CUPTI " + CuptiName(cupti_.version) + ": " + *mismatch +
                 "; the trace ends here, and the program runs on. Name CUPTI " +
                 ReleaseName(kNewestCheckedCuptiRelease) + " in FPPROBE_CUPTI");
  writer_.Cut();
  return false;
}

void ActivityReader::ReadBuffer(uint8_t* buffer, size_t used) {
  const std::lock_guard lock(mutex_);
  if (!PassesCheck(buffer, used)) return;
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = cupti_.cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS) {
    ReadRecord(*record);
  }
  transfers_.Flush();
  api_calls_.Flush();
  writer_.AddLoss("untimed_launches", std::exchange(untimed_launches_, 0));
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) cupti_.Check(result, "cuptiActivityGetNextRecord");
}

void ActivityReader::ReadRecord(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return ReadKernel(RecordAs<KernelRecord>(record));
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return api_calls_.Add(RecordAs<CUpti_ActivityAPI>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return transfers_.Add(RecordAs<CopyRecord>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return transfers_.Add(RecordAs<PeerCopyRecord>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return transfers_.Add(RecordAs<MemsetRecord>(record));
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return transfers_.Add(RecordAs<MigrationRecord>(record));
    case CUPTI_ACTIVITY_KIND_JIT:
      return ReadJit(RecordAs<JitRecord>(record));
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return ReadOverhead(RecordAs<OverheadRecord>(record));
    default:
      return;  // A host that uses CUPTI too may have switched it on.
  }
}

void ActivityReader::ReadKernel(const KernelRecord& record) {
  if (stretches_.IsUntraced(record.correlationId)) return;
  const std::string_view name = record.name != nullptr ? record.name : "unknown";
  const std::optional<uint32_t> twin_of = sass::TagOfTwin(name);
  LaunchConfig config{
      .function_id =
          twin_of ? *twin_of
                  : functions_.Identify(record.correlationId, name, record.registersPerThread),
      .device_id = record.deviceId,
      .grid = Extents(record.gridX, record.gridY, record.gridZ),
      .block = Extents(record.blockX, record.blockY, record.blockZ),
      .cluster = Extents(record.clusterX, record.clusterY, record.clusterZ),
      .static_shared_bytes = static_cast<uint32_t>(record.staticSharedMemory),
      .dynamic_shared_bytes = static_cast<uint32_t>(record.dynamicSharedMemory),
      .launched_registers = uint32_t{record.registersPerThread},
      .sm_count = green_contexts_.SmCountOf(record.correlationId),
      .in_graph = record.graphId != 0,
      .cooperative = record.launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE ||
                     record.launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_MULTI_DEVICE,
      .probed = twin_of.has_value(),
      .sampling_twin = twin_of && sass::IsSamplingTwin(name)};
  if (record.isSharedMemoryCarveoutRequested != 0 && record.sharedMemoryCarveoutRequested <= 100) {
    config.carveout_percent = uint32_t{record.sharedMemoryCarveoutRequested};
  }
  const Execution execution{record.start, record.end, record.streamId, record.correlationId,
                            record.graphNodeId};
  if (!execution.Timed()) ++untimed_launches_;
  stretches_.Learn(config, launches_.Add(config, execution), execution);
}

void ActivityReader::ReadJit(const JitRecord& record) {
  field::SpanKind kind = field::SpanKind::SPAN_KIND_JIT_COMPILE;
  if (record.jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_CACHE_LOAD) {
    kind = field::SpanKind::SPAN_KIND_JIT_CACHE_LOAD;
  } else if (record.jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_CACHE_STORE) {
    kind = field::SpanKind::SPAN_KIND_JIT_CACHE_STORE;
  }
  writer_.AddSpan(kind, record.start, record.end);
}

void ActivityReader::ReadOverhead(const OverheadRecord& record) {
  switch (static_cast<uint32_t>(record.overheadKind)) {
    case kModuleLoadingOverhead:
    case kFunctionLoadingOverhead:
      return writer_.AddSpan(field::SpanKind::SPAN_KIND_CODE_LOAD, record.start, record.end);
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
      return writer_.AddSpan(field::SpanKind::SPAN_KIND_TOOL, record.start, record.end);
    default:
      return;  // The rest happen on threads that are not the program's.
  }
}

}  // namespace fpprobe::inject

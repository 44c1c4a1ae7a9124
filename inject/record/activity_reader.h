// Takes CUPTI's buffers of activity records and sorts them into the trace.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

#include "inject/cuda/activity_records.h"
#include "inject/record/api_log.h"
#include "inject/record/buffer_pool.h"
#include "inject/record/record_check.h"
#include "inject/record/services.h"

namespace fpprobe::inject {

// CUPTI's buffer callbacks take no context, so a process has one of these, and never destroys it.
class ActivityReader {
 public:
  explicit ActivityReader(Services& services);

  // Before all other handlers of calls.
  void WatchEntries(CallRouter& router);
  // Throws std::runtime_error.
  void Start();
  bool started() const { return started_; }
  // Adds migrations of managed memory, once the driver is up. Throws std::runtime_error.
  void StartMigrations();
  // Whether the trace already says that records were lost.
  bool LostRecords() const { return dropped_ != 0 || mismatched_; }
  // The records can't be read, and the trace has ended. That is found inside CUPTI, from where Stop
  // can't be called.
  bool mismatched() const { return mismatched_; }

  // Has CUPTI deliver what is finished, or with `forced` everything. It can deadlock under a lock
  // or inside a CUPTI callback. Only a forked worker risks the latter, at the end of a wait.
  void Flush(bool forced);
  // Takes what records there are, and leaves CUPTI with none asked for and with no buffer of
  // fpprobe's, which the next client would take for its own. Does nothing the second time. Throws
  // std::runtime_error.
  void Stop();
  // Later records are thrown away. Safe in a forked child.
  void Mute() { muted_ = true; }

 private:
  static void CUPTIAPI GiveBuffer(uint8_t** buffer, size_t* size, size_t* most_records);
  static void CUPTIAPI TakeBuffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                                  size_t used);
  bool PassesCheck(uint8_t* buffer, size_t used);
  void TakeRecords(bool forced);
  void ReadBuffer(uint8_t* buffer, size_t used);
  void ReadRecord(const CUpti_Activity& record);
  void ReadKernel(const KernelRecord& record);
  void ReadJit(const JitRecord& record);
  void ReadOverhead(const OverheadRecord& record);

  const CuptiApi& cupti_;
  FunctionTable& functions_;
  GreenContexts& green_contexts_;
  LaunchLog& launches_;
  Stretches& stretches_;
  TransferLog& transfers_;
  TraceWriter& writer_;
  BufferPool buffers_;
  std::atomic<bool> started_ = false;
  std::atomic<bool> muted_ = false;
  std::atomic<bool> mismatched_ = false;
  std::atomic<uint64_t> dropped_ = 0;

  std::mutex mutex_;
  std::optional<RecordCheck> check_;
  ApiLog api_calls_;
  uint64_t untimed_launches_ = 0;
};

}  // namespace fpprobe::inject

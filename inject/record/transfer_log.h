// Gathers the program's copies, memsets and migrations into columns, and leaves fpprobe's own out.
#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <utility>

#include "inject/cuda/activity_records.h"
#include "inject/record/launch_log.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Thread-safe.
class TransferLog {
 public:
  TransferLog(OriginWatch& origins, TraceWriter& writer) : origins_(origins), writer_(writer) {}

  // A copy that fpprobe makes inside a call of the host's gets that call's correlation id.
  void ExpectOwnCopy(uint32_t correlation, uint64_t bytes);

  void Add(const CopyRecord& record);
  void Add(const PeerCopyRecord& record);
  void Add(const MemsetRecord& record);
  void Add(const MigrationRecord& record);
  void Flush();

 private:
  struct Batch {
    Column kinds, starts, durations, bytes, pageable, devices, streams, correlations, origins;
  };

  void Append(field::TransferKind kind, const Execution& execution, uint64_t bytes, bool pageable,
              uint32_t device);
  template <typename Record>
  void AddRow(const Record& record, field::TransferKind kind, bool pageable);

  OriginWatch& origins_;
  TraceWriter& writer_;
  std::mutex mutex_;
  std::multiset<std::pair<uint32_t, uint64_t>> own_copies_;
  Batch batch_;
};

}  // namespace fpprobe::inject

#include "inject/record/transfer_log.h"

namespace fpprobe::inject {
namespace {

using field::TransferKind;

TransferKind KindOfCopy(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return TransferKind::TRANSFER_KIND_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return TransferKind::TRANSFER_KIND_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
      return TransferKind::TRANSFER_KIND_DEVICE_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return TransferKind::TRANSFER_KIND_HOST_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return TransferKind::TRANSFER_KIND_PEER_TO_PEER;
    default:
      return TransferKind::TRANSFER_KIND_UNSPECIFIED;
  }
}

}  // namespace

void TransferLog::ExpectOwnCopy(uint32_t correlation, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  own_copies_.emplace(correlation, bytes);
}

template <typename Record>
void TransferLog::AddRow(const Record& record, TransferKind kind, bool pageable) {
  const Execution execution{record.start, record.end, record.streamId, record.correlationId,
                            record.graphNodeId};
  const uint64_t bytes = record.bytes;
  const std::lock_guard lock(mutex_);
  if (const auto own = own_copies_.find({execution.correlation, bytes}); own != own_copies_.end()) {
    own_copies_.erase(own);
    return;
  }
  Append(kind, execution, bytes, pageable, record.deviceId);
}

void TransferLog::Append(TransferKind kind, const Execution& execution, uint64_t bytes,
                         bool pageable, uint32_t device) {
  batch_.kinds.Add(kind);
  batch_.starts.AddDelta(execution.start_ns);
  batch_.durations.Add(execution.DurationNs());
  batch_.bytes.Add(bytes);
  batch_.pageable.Add(pageable);
  batch_.devices.Add(device);
  batch_.streams.Add(execution.stream);
  batch_.correlations.AddDelta(execution.correlation);
  batch_.origins.Add(origins_.Of(execution.correlation, execution.graph_node));
}

void TransferLog::Add(const CopyRecord& record) {
  AddRow(record, KindOfCopy(record.copyKind),
         record.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
             record.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
}

void TransferLog::Add(const PeerCopyRecord& record) {
  AddRow(record, TransferKind::TRANSFER_KIND_PEER_TO_PEER, /*pageable=*/false);
}

void TransferLog::Add(const MemsetRecord& record) {
  AddRow(record, TransferKind::TRANSFER_KIND_MEMSET, /*pageable=*/false);
}

void TransferLog::Add(const MigrationRecord& record) {
  const auto kind = record.counterKind;
  const bool to_host = kind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
  if (!to_host && kind != CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD &&
      kind != CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD) {
    return;
  }
  const std::lock_guard lock(mutex_);
  Append(to_host ? TransferKind::TRANSFER_KIND_MIGRATION_TO_HOST
                 : TransferKind::TRANSFER_KIND_MIGRATION_TO_DEVICE,
         {record.start, record.end}, record.value, /*pageable=*/false,
         to_host ? record.srcId : record.dstId);
}

void TransferLog::Flush() {
  const std::lock_guard lock(mutex_);
  if (batch_.kinds.bytes().empty()) return;
  using F = field::Transfers;
  writer_.Add(field::Packet::transfers, Message<F>()
                                            .Packed(F::kind, batch_.kinds)
                                            .Packed(F::start_delta_ns, batch_.starts)
                                            .Packed(F::duration_ns, batch_.durations)
                                            .Packed(F::bytes, batch_.bytes)
                                            .Packed(F::pageable, batch_.pageable)
                                            .Packed(F::device_id, batch_.devices)
                                            .Packed(F::stream, batch_.streams)
                                            .Packed(F::correlation_delta, batch_.correlations)
                                            .Packed(F::origin_id, batch_.origins));
  batch_ = {};
}

}  // namespace fpprobe::inject

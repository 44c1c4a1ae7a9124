#include "inject/probe/count_log.h"

#include <initializer_list>

namespace fpprobe::inject {
namespace {

template <typename Rows, typename Member>
Column ColumnOf(const Rows& rows, Member member) {
  Column column;
  for (const auto& row : rows) column.Add(row.*member);
  return column;
}

void AddValues(const std::vector<sass::ExecutedCounts::Values>& rows,
               Message<field::ProbeCounts>& message) {
  using F = field::ProbeCounts;
  using Values = sass::ExecutedCounts::Values;
  using enum field::CheckedType;
  using enum sass::ValueEvent;
  const auto sum_of = [&](std::initializer_list<sass::ValueEvent> events) {
    Column column;
    for (const Values& row : rows) {
      uint64_t sum = 0;
      for (const sass::ValueEvent event : events) sum += row.events.Of(event);
      column.Add(sum);
    }
    return column;
  };
  Column types;
  for (const field::CheckedType type : {CHECKED_TYPE_FP64, CHECKED_TYPE_FP32, CHECKED_TYPE_FP16,
                                        CHECKED_TYPE_BF16, CHECKED_TYPE_FP8, CHECKED_TYPE_MMA}) {
    types.Add(type);
  }
  message.Packed(F::checked_types, types)
      .Packed(F::value_address, ColumnOf(rows, &Values::address))
      .Packed(F::subnormal_inputs, sum_of({kSubnormalInput}))
      .Packed(F::subnormal_results, sum_of({kSubnormalResult}))
      .Packed(F::new_nonfinite_results, sum_of({kNewNan, kNewInfinity}))
      .Packed(F::new_nans, sum_of({kNewNan}))
      .Packed(F::new_negative_infinities, sum_of({kNewNegativeInfinity}))
      .Packed(F::flushed_results, sum_of({kFlushedResult}))
      .Packed(F::underflows, sum_of({kUnderflow}))
      .Packed(F::saturations, sum_of({kSaturation}))
      .Packed(F::kept_only, ColumnOf(rows, &Values::kept_only));
}

Message<field::ProbeCounts> CountsMessage(uint32_t function_id, field::CountSource source,
                                          const LaunchBatch& batch,
                                          const sass::ExecutedCounts& counts) {
  using F = field::ProbeCounts;
  using Run = sass::ExecutedCounts::Run;
  using Guard = sass::ExecutedCounts::Guard;
  using Access = sass::ExecutedCounts::Access;
  Message<F> message;
  message.Number(F::function_id, function_id)
      .Number(F::source, source)
      .Number(F::launches, batch.launches)
      .Number(F::first_launch_number, batch.first_number)
      .Number(F::first_launch_ns, batch.first_ns);
  if (batch.shape) message.Packed(F::grid, batch.shape->grid).Packed(F::block, batch.shape->block);
  message.Packed(F::run_address, ColumnOf(counts.runs, &Run::address))
      .Packed(F::run_instructions, ColumnOf(counts.runs, &Run::instructions))
      .Packed(F::run_warps, ColumnOf(counts.runs, &Run::warps))
      .Packed(F::run_threads, ColumnOf(counts.runs, &Run::threads))
      .Packed(F::guard_address, ColumnOf(counts.guards, &Guard::address))
      .Packed(F::guard_threads, ColumnOf(counts.guards, &Guard::threads))
      .Number(F::values_checked, counts.values_checked)
      .Packed(F::access_address, ColumnOf(counts.accesses, &Access::address))
      .Packed(F::access_requests, ColumnOf(counts.accesses, &Access::requests))
      .Packed(F::access_threads, ColumnOf(counts.accesses, &Access::threads))
      .Packed(F::access_spread, ColumnOf(counts.accesses, &Access::spread));
  if (counts.values_checked) AddValues(counts.values, message);
  return message;
}

Message<field::WarpClocks> ClocksMessage(const sass::EstimatedTimes& times, uint64_t launch_ns) {
  using F = field::WarpClocks;
  using Life = sass::EstimatedTimes::Life;
  using Share = sass::EstimatedTimes::Share;
  Message<F> message;
  message.Number(F::launch_ns, launch_ns)
      .Packed(F::warp_start_ns, ColumnOf(times.lives, &Life::start_ns))
      .Packed(F::warp_duration_ns, ColumnOf(times.lives, &Life::duration_ns))
      .Packed(F::address, ColumnOf(times.shares, &Share::address))
      .Packed(F::instructions, ColumnOf(times.shares, &Share::instructions))
      .Packed(F::wait, ColumnOf(times.shares, &Share::wait))
      .Packed(F::cycles, ColumnOf(times.shares, &Share::cycles));
  return message;
}

}  // namespace

void LaunchBatch::Add(const LaunchBatch& later) {
  if (launches == 0) {
    *this = later;
  } else if (later.launches != 0) {
    launches += later.launches;
    if (shape != later.shape) shape.reset();
  }
}

void CountLog::AddCounts(uint32_t function_id, field::CountSource source, const LaunchBatch& batch,
                         const sass::ExecutedCounts& counts) {
  functions_.Write(function_id);
  writer_.Add(field::Packet::probe_counts, CountsMessage(function_id, source, batch, counts));
}

void CountLog::AddEstimate(uint32_t function_id, const LaunchBatch& launch, uint64_t duration_ns,
                           const sass::EstimatedCounts& estimate) {
  using F = field::SampledCounts;
  using Run = sass::EstimatedCounts::Run;
  constexpr auto kSource = field::CountSource::COUNT_SOURCE_SAMPLING_TWIN;
  functions_.Write(function_id);
  Message<F> message;
  message.Nested(F::estimate, CountsMessage(function_id, kSource, launch, estimate.counts))
      .Number(F::followed_warps, estimate.followed_warps)
      .Packed(F::run_warps_error, ColumnOf(estimate.runs, &Run::warps_error))
      .Packed(F::run_snapshots, ColumnOf(estimate.runs, &Run::snapshots))
      .Number(F::issues_error, estimate.issues_error)
      .Number(F::sampled_operations, estimate.sampled_operations)
      .Number(F::subnormal_snapshots, estimate.subnormal_snapshots);
  if (estimate.times) message.Nested(F::clocks, ClocksMessage(*estimate.times, duration_ns));
  writer_.Add(field::Packet::sampled_counts, message);
}

bool CountLog::HasRefusal(uint32_t function_id) {
  const std::lock_guard lock(mutex_);
  return refused_.contains(function_id);
}

void CountLog::AddRefusal(uint32_t function_id, const std::string& reason, bool values_only) {
  const std::lock_guard lock(mutex_);
  if (!refusals_.emplace(function_id, reason).second) return;
  if (!values_only) refused_.insert(function_id);
  unwritten_.push_back({function_id, reason, values_only});
}

void CountLog::Flush() {
  using F = field::ProbeRefusal;
  std::unique_lock lock(mutex_);
  const std::vector<Refusal> refusals = std::exchange(unwritten_, {});
  lock.unlock();
  for (const auto& [function_id, reason, values_only] : refusals) {
    functions_.Write(function_id);
    writer_.Add(field::Packet::probe_refusal, Message<F>()
                                                  .Number(F::function_id, function_id)
                                                  .Text(F::reason, reason)
                                                  .Number(F::values_only, values_only));
  }
}

}  // namespace fpprobe::inject

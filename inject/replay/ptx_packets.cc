#include "inject/replay/ptx_packets.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "sass/isa/hardware.h"

namespace fpprobe::inject {
namespace {

template <typename Field>
class Table {
 public:
  void Add(Field column, uint64_t value) { columns_[column].Add(value); }
  // Its index in a repeated field, to which it is added if it is new.
  uint32_t Intern(Field list, std::string_view text) {
    auto& known = texts_[list];
    const auto [entry, is_new] = known.try_emplace(text, known.size());
    if (is_new) message_.Element(list, text);
    return entry->second;
  }
  Message<Field> Finish() && {
    for (const auto& [field, column] : columns_) message_.Packed(field, column);
    return std::move(message_);
  }

 private:
  Message<Field> message_;
  std::map<Field, Column> columns_;
  std::map<Field, std::map<std::string_view, uint32_t>> texts_;
};

using Counters = std::span<const uint64_t>;
using CountTable = Table<field::PtxCounts>;

uint64_t ThreadsIn(Counters lanes) {
  return sass::kWarpLanes * lanes[ptx::kWarps] - lanes[ptx::kIdleLanes];
}

void AddValues(size_t operation, Counters values, CountTable& table) {
  using F = field::PtxCounts;
  if (std::ranges::max(values.first(ptx::kValueCounters)) == 0) return;
  table.Add(F::value_operation, operation);
  table.Add(F::subnormal_inputs, values[ptx::kSubnormalInputs]);
  table.Add(F::subnormal_results, values[ptx::kSubnormalResults]);
  table.Add(F::new_nonfinite_results, values[ptx::kNewNans] + values[ptx::kPositiveInfinities] +
                                          values[ptx::kNegativeInfinities] +
                                          values[ptx::kZeroDivisors]);
  table.Add(F::new_nans, values[ptx::kNewNans]);
  table.Add(F::new_negative_infinities, values[ptx::kNegativeInfinities]);
  table.Add(F::flushed_results, values[ptx::kFlushedResults]);
  table.Add(F::underflows, values[ptx::kUnderflows]);
  table.Add(F::saturations, values[ptx::kSaturations]);
  table.Add(F::zero_divisors, values[ptx::kZeroDivisors]);
}

void AddOperation(size_t index, const ptx::ProbedOperation& operation, Counters counters,
                  CountTable& table) {
  using F = field::PtxCounts;
  if (operation.guard) {
    table.Add(F::guard_operation, index);
    table.Add(F::guard_threads, ThreadsIn(counters.subspan(*operation.guard)));
  }
  if (operation.values) AddValues(index, counters.subspan(*operation.values), table);
  if (operation.slow_operands && counters[*operation.slow_operands + ptx::kWarps] != 0) {
    table.Add(F::slow_operation, index);
    table.Add(F::slow_warps, counters[*operation.slow_operands + ptx::kWarps]);
    table.Add(F::slow_threads, ThreadsIn(counters.subspan(*operation.slow_operands)));
  }
  if (operation.access && counters[*operation.access + ptx::kRequests] != 0) {
    table.Add(F::access_operation, index);
    table.Add(F::access_requests, counters[*operation.access + ptx::kRequests]);
    table.Add(F::access_threads, counters[*operation.access + ptx::kRequestThreads]);
    table.Add(F::access_spread, counters[*operation.access + ptx::kSpread]);
  }
}

}  // namespace

Message<field::PtxOperations> EncodePtxOperations(uint32_t function_id, const ptx::ProbeMap& map) {
  using F = field::PtxOperations;
  Table<F> table;
  for (const ptx::ProbedOperation& operation : map.operations) {
    table.Add(F::operation_spelling, table.Intern(F::spelling, operation.spelling));
    table.Add(F::operation_block, operation.block);
    table.Add(F::operation_file, operation.line ? table.Intern(F::file, operation.line->file) : 0);
    table.Add(F::operation_line, operation.line ? operation.line->line : 0);
  }
  uint32_t previous = 0;
  for (const auto& [address, operation] : map.origins) {
    table.Add(F::origin_address_delta, address - previous);
    table.Add(F::origin_operation, operation ? *operation + 1 : 0);
    previous = address;
  }
  for (size_t type = 0; type < map.checked_types.size(); ++type) {
    if (map.checked_types[type]) table.Add(F::checked_types, type);
  }
  return std::move(table).Finish().Number(F::function_id, function_id);
}

Message<field::PtxCounts> EncodePtxCounts(uint32_t function_id, uint64_t launch_number,
                                          const LaunchShape& shape, const ptx::ProbeMap& map,
                                          Counters counters) {
  using F = field::PtxCounts;
  CountTable table;
  for (const uint32_t first : map.blocks) {
    table.Add(F::block_warps, counters[first + ptx::kWarps]);
    table.Add(F::block_threads, ThreadsIn(counters.subspan(first)));
  }
  for (size_t i = 0; i < map.operations.size(); ++i) {
    AddOperation(i, map.operations[i], counters, table);
  }
  return std::move(table)
      .Finish()
      .Number(F::function_id, function_id)
      .Number(F::launch_number, launch_number)
      .Packed(F::grid, shape.grid)
      .Packed(F::block, shape.block);
}

}  // namespace fpprobe::inject

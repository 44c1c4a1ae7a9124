#include "analyzer/load/ptx_packets.h"

#include <algorithm>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/load/count_packets.h"
#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

using Indices = google::protobuf::RepeatedField<uint32_t>;

void AddAddresses(const Indices& operations, const PtxRun& run, Indices& addresses) {
  for (const uint32_t operation : operations) {
    Require(operation < run.operations.size(), "it counts a PTX operation that it lacks");
    addresses.Add(operation * sass::kInstructionBytes);
  }
}

// The same columns for code with one instruction for each operation.
Packet AsProbeCounts(const PtxCounts& packet, const PtxRun& run) {
  RequireEqualColumns(packet.block_warps(), packet.block_threads());
  Packet whole;
  ProbeCounts& counts = *whole.mutable_probe_counts();
  counts.set_launches(1);
  counts.set_first_launch_number(packet.launch_number());
  *counts.mutable_grid() = packet.grid();
  *counts.mutable_block() = packet.block();
  for (size_t i = 0; i < run.operations.size(); ++i) {
    const auto block = static_cast<int>(run.operations[i].block);
    Require(block < packet.block_warps_size(), "it lacks the counts of a block of PTX");
    counts.add_run_address(i * sass::kInstructionBytes);
    counts.add_run_instructions(1);
    counts.add_run_warps(packet.block_warps(block));
    counts.add_run_threads(packet.block_threads(block));
  }
  AddAddresses(packet.guard_operation(), run, *counts.mutable_guard_address());
  *counts.mutable_guard_threads() = packet.guard_threads();

  counts.set_values_checked(true);
  for (size_t type = 0; type < run.checked_types.size(); ++type) {
    if (run.checked_types[type]) counts.add_checked_types(static_cast<CheckedType>(type));
  }
  AddAddresses(packet.value_operation(), run, *counts.mutable_value_address());
  *counts.mutable_subnormal_inputs() = packet.subnormal_inputs();
  *counts.mutable_subnormal_results() = packet.subnormal_results();
  *counts.mutable_new_nonfinite_results() = packet.new_nonfinite_results();
  *counts.mutable_new_nans() = packet.new_nans();
  *counts.mutable_new_negative_infinities() = packet.new_negative_infinities();
  *counts.mutable_flushed_results() = packet.flushed_results();
  *counts.mutable_underflows() = packet.underflows();
  *counts.mutable_saturations() = packet.saturations();
  counts.mutable_kept_only()->Resize(packet.value_operation_size(), true);

  AddAddresses(packet.access_operation(), run, *counts.mutable_access_address());
  *counts.mutable_access_requests() = packet.access_requests();
  *counts.mutable_access_threads() = packet.access_threads();
  *counts.mutable_access_spread() = packet.access_spread();
  return whole;
}

PtxRun ListedIn(const PtxOperations& packet) {
  RequireEqualColumns(packet.operation_spelling(), packet.operation_block(),
                      packet.operation_file(), packet.operation_line());
  RequireEqualColumns(packet.origin_address_delta(), packet.origin_operation());
  Require(!packet.operation_block().empty() && !packet.checked_types().empty(),
          "a kernel's PTX has no operations, or no checked types");
  PtxRun run;
  for (const std::string& each : packet.spelling()) run.spellings.push_back(Printable(each));
  for (const std::string& each : packet.file()) run.files.push_back(Printable(each));
  for (int i = 0; i < packet.operation_block_size(); ++i) {
    const PtxOperation operation = {packet.operation_spelling(i), packet.operation_file(i),
                                    packet.operation_line(i), packet.operation_block(i)};
    Require(operation.spelling < run.spellings.size() &&
                operation.block <= static_cast<size_t>(i) &&
                (operation.line == 0 || operation.file < run.files.size()),
            "a PTX operation lacks its spelling, its block or its file");
    run.operations.push_back(operation);
  }
  uint64_t address = 0;
  for (int i = 0; i < packet.origin_operation_size(); ++i) {
    address += packet.origin_address_delta(i);
    const uint32_t origin = packet.origin_operation(i);
    Require(origin <= run.operations.size(), "machine code came from PTX that the trace lacks");
    run.origins[address / sass::kInstructionBytes] =
        origin != 0 ? std::optional(origin - 1) : std::nullopt;
  }
  for (const int type : packet.checked_types()) run.checked_types.set(type);
  return run;
}

}  // namespace

bool ReadPtxOperations(const PtxOperations& packet, PtxRun& run) {
  PtxRun read = ListedIn(packet);
  if (run.operations.empty()) run = read;
  return read.spellings == run.spellings &&
         std::ranges::equal(read.operations, run.operations, [](const auto& x, const auto& y) {
           return x.spelling == y.spelling && x.block == y.block;
         });
}

void AddPtxCounts(const PtxCounts& packet, PtxRun& run) {
  RequireEqualColumns(packet.value_operation(), packet.zero_divisors());
  RequireEqualColumns(packet.slow_operation(), packet.slow_warps(), packet.slow_threads());
  AddCounts(AsProbeCounts(packet, run), {.text = std::vector<sass::Word>(run.operations.size())},
            run.counts);
  for (int i = 0; i < packet.value_operation_size(); ++i) {
    run.counts.value_events[packet.value_operation(i)].zero_divisors +=
        static_cast<double>(packet.zero_divisors(i));
  }
  for (int i = 0; i < packet.slow_operation_size(); ++i) {
    Require(packet.slow_operation(i) < run.operations.size(),
            "it counts a PTX operation that it lacks");
    PtxOperation& operation = run.operations[packet.slow_operation(i)];
    operation.slow_warps += static_cast<double>(packet.slow_warps(i));
    operation.slow_threads += static_cast<double>(packet.slow_threads(i));
  }
}

}  // namespace fpprobe::analyzer

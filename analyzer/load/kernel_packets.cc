#include "analyzer/load/kernel_packets.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <new>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>

#include "analyzer/input/invalid_trace.h"
#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

constexpr double kMaxBlockThreads = 1 << 16;

// The index of the first of `count` instructions at `address`, all of which must exist.
size_t InstructionAt(const sass::KernelCode& code, uint64_t address, uint64_t count = 1) {
  const uint64_t index = address / sass::kInstructionBytes;
  Require(address % sass::kInstructionBytes == 0 && index + count <= code.text.size(),
          "an address is outside the kernel's code");
  return index;
}

std::vector<sass::Word> Decompress(const Code& code) {
  const size_t size = code.text_bytes();
  Require(size > 0 && size % sass::kInstructionBytes == 0 &&
              size / sass::kInstructionBytes <= sass::kMaxInstructions,
          "a kernel's code has an impossible size");
  const std::string& frame = code.compressed_text();
  const uint64_t stated = ZSTD_getFrameContentSize(frame.data(), frame.size());
  Require(stated == size || stated == ZSTD_CONTENTSIZE_UNKNOWN,
          "a kernel's code doesn't decompress");
  std::vector<sass::Word> text(size / sass::kInstructionBytes);
  // Making a context takes longer than unpacking most kernels.
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!kContext) throw std::bad_alloc();
  Require(
      ZSTD_decompressDCtx(kContext.get(), text.data(), size, frame.data(), frame.size()) == size,
      "a kernel's code doesn't decompress");
  return text;
}

sass::LineTable ReadLines(const LineTable& table) {
  RequireEqualColumns(table.position_file(), table.position_line(), table.position_inlined_at());
  RequireEqualColumns(table.row_address_delta(), table.row_position());
  // Both columns of references hold 0 for none, or else 1 plus an index.
  const auto position = [&](uint32_t reference, size_t known) -> std::optional<uint32_t> {
    Require(reference <= known, "a line table refers to a position that it lacks");
    if (reference == 0) return std::nullopt;
    return reference - 1;
  };
  sass::LineTable lines;
  for (const std::string& file : table.file()) lines.files.push_back(Printable(file));
  for (int i = 0; i < table.position_file_size(); ++i) {
    Require(table.position_file(i) < lines.files.size(), "a line table lacks a file");
    lines.positions.push_back({table.position_file(i), table.position_line(i),
                               position(table.position_inlined_at(i), i)});
  }
  uint32_t address = 0;
  for (int i = 0; i < table.row_position_size(); ++i) {
    Require(address + table.row_address_delta(i) >= address, "a line table runs backwards");
    address += table.row_address_delta(i);
    lines.rows.push_back({address, position(table.row_position(i), lines.positions.size())});
  }
  return lines;
}

sass::KernelCode ReadCode(const Code& packet) {
  sass::KernelCode code{.architecture = packet.architecture(), .text = Decompress(packet)};
  uint64_t end = 0;
  for (const Routine& routine : packet.routine()) {
    Require(routine.address() >= end && routine.size() % sass::kInstructionBytes == 0,
            "a kernel's routines overlap");
    InstructionAt(code, routine.address(), std::max(1U, routine.size() / sass::kInstructionBytes));
    end = uint64_t{routine.address()} + routine.size();
    code.routines.push_back({Printable(routine.name()), routine.address(), routine.size()});
  }
  Require(!code.routines.empty() && code.routines[0].address == 0, "a kernel's code has no entry");
  for (const LinkedCall& call : packet.linked_call()) {
    InstructionAt(code, call.address());
    InstructionAt(code, call.target_address());
    code.linked_calls.push_back({call.address(), call.target_address()});
  }
  for (const std::string& name : packet.external_function()) {
    code.external_functions.push_back(Printable(name));
  }
  code.lines = ReadLines(packet.line_table());
  return code;
}

Kernel ReadKernel(const Function& function) {
  Kernel kernel{.name = Demangle(function.name()),
                .barriers = function.barriers(),
                .has_debug_sections = function.has_debug_sections(),
                .launches_from_device = function.launches_from_device(),
                .code_missing_reason = Printable(function.code_missing_reason())};
  if (function.has_registers()) kernel.registers = function.registers();
  if (function.has_local_bytes()) kernel.local_bytes = function.local_bytes();
  if (function.has_max_threads_per_block()) {
    kernel.max_threads_per_block = function.max_threads_per_block();
  }
  for (const Tool& tool : function.tool()) {
    if (tool.name().find("ptxas") == std::string::npos) continue;
    kernel.compiler_version = Printable(tool.version());
    kernel.compiler_options = Printable(tool.options());
  }
  if (function.has_code()) {
    const sass::KernelCode& code = kernel.code.emplace(ReadCode(function.code()));
    kernel.code_hash = std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(code.text.data()), function.code().text_bytes()});
  }
  return kernel;
}

Shape::Extent ReadExtent(const google::protobuf::RepeatedField<uint32_t>& values) {
  Shape::Extent extent = {1, 1, 1};
  Require(values.size() <= std::ssize(extent), "a launch has more than three dimensions");
  std::ranges::transform(values, extent.begin(), [](uint32_t size) { return std::max(size, 1U); });
  return extent;
}

template <typename Message>
Shape ReadGridAndBlock(const Message& message) {
  const Shape shape{.grid = ReadExtent(message.grid()), .block = ReadExtent(message.block())};
  Require(1.0 * shape.block[0] * shape.block[1] * shape.block[2] <= kMaxBlockThreads,
          "a launch has an impossible block size");
  return shape;
}

void AddExecutions(const ProbeCounts& packet, const sass::KernelCode& code, Counts& counts) {
  RequireEqualColumns(packet.run_address(), packet.run_instructions(), packet.run_warps(),
                      packet.run_threads());
  RequireEqualColumns(packet.guard_address(), packet.guard_threads());
  std::unordered_map<size_t, uint64_t> guarded;
  for (int i = 0; i < packet.guard_address_size(); ++i) {
    guarded[InstructionAt(code, packet.guard_address(i))] = packet.guard_threads(i);
  }
  uint64_t covered = 0;
  for (int i = 0; i < packet.run_address_size(); ++i) {
    const size_t begin = InstructionAt(code, packet.run_address(i), packet.run_instructions(i));
    covered += packet.run_instructions(i);
    Require(covered <= code.text.size(), "its runs of instructions overlap");
    for (size_t index = begin; index < begin + packet.run_instructions(i); ++index) {
      const auto guard = guarded.find(index);
      InstructionCounts& sum = counts.instructions[index];
      sum.warps += static_cast<double>(packet.run_warps(i));
      sum.active_threads += static_cast<double>(packet.run_threads(i));
      sum.threads +=
          static_cast<double>(guard == guarded.end() ? packet.run_threads(i) : guard->second);
    }
  }
}

void AddToStretch(const ProbeCounts& packet, const sass::KernelCode& code, Counts& counts) {
  // Launches share a stretch if their numbers agree in so many leading bits.
  constexpr int kLeadingBits = 5;
  const uint64_t launch = packet.first_launch_number();
  const int rest = std::max(static_cast<int>(std::bit_width(launch)) - kLeadingBits, 0);
  CheckedStretch& stretch = counts.checked_stretches[launch >> rest << rest];
  stretch.first_launch = stretch.launches == 0 ? launch : std::min(launch, stretch.first_launch);
  stretch.launches += static_cast<double>(packet.launches());
  for (int i = 0; i < packet.value_address_size(); ++i) {
    auto& [inputs, results] = stretch.by_instruction[InstructionAt(code, packet.value_address(i))];
    inputs += static_cast<double>(packet.subnormal_inputs(i));
    results += static_cast<double>(packet.subnormal_results(i));
  }
}

static_assert(CheckedType_ARRAYSIZE == sass::kCheckedTypeCount);

void AddCoverage(const ProbeCounts& packet, Counts& counts) {
  std::bitset<sass::kCheckedTypeCount> types;
  for (const int type : packet.checked_types()) types.set(type);
  const bool has_all_events = types.any();
  if (has_all_events) {
    RequireEqualColumns(packet.value_address(), packet.new_nans(), packet.new_negative_infinities(),
                        packet.flushed_results(), packet.underflows(), packet.saturations(),
                        packet.kept_only());
  } else {
    types.set(CHECKED_TYPE_FP32).set(CHECKED_TYPE_FP64);
  }
  const bool is_first = counts.checked_launches == 0;
  counts.checked_types = is_first ? types : types & counts.checked_types;
  counts.has_all_events = has_all_events && (is_first || counts.has_all_events);
}

void AddValues(const ProbeCounts& packet, const sass::KernelCode& code, Counts& counts) {
  RequireEqualColumns(packet.value_address(), packet.subnormal_inputs(), packet.subnormal_results(),
                      packet.new_nonfinite_results());
  AddCoverage(packet, counts);
  const uint64_t launch = packet.first_launch_number();
  const auto add = [launch](uint64_t count, double& sum, uint64_t& first) {
    sum += static_cast<double>(count);
    if (count > 0 && launch > 0 && (first == 0 || launch < first)) first = launch;
  };
  for (int i = 0; i < packet.value_address_size(); ++i) {
    const size_t index = InstructionAt(code, packet.value_address(i));
    InstructionCounts& sum = counts.instructions[index];
    ValueEvents& events = counts.value_events[index];
    add(packet.subnormal_inputs(i), sum.subnormal_inputs, sum.first_subnormal_input);
    add(packet.subnormal_results(i), sum.subnormal_results, sum.first_subnormal_result);
    add(packet.new_nonfinite_results(i), sum.new_nonfinite_results, events.first_nonfinite);
    events.kept_only &= !packet.checked_types().empty() && packet.kept_only(i);
    if (packet.checked_types().empty()) continue;
    add(packet.flushed_results(i), events.flushed_results, events.first_flushed_result);
    events.nans += static_cast<double>(packet.new_nans(i));
    events.negative_infinities += static_cast<double>(packet.new_negative_infinities(i));
    events.underflows += static_cast<double>(packet.underflows(i));
    events.saturations += static_cast<double>(packet.saturations(i));
  }
  counts.checked_launches += static_cast<double>(packet.launches());
  if (launch == 0) return;
  counts.checked_launch_numbers.insert(launch);
  AddToStretch(packet, code, counts);
}

void AddAccesses(const ProbeCounts& packet, const sass::KernelCode& code, Counts& counts) {
  RequireEqualColumns(packet.access_address(), packet.access_requests(), packet.access_threads(),
                      packet.access_spread());
  for (int i = 0; i < packet.access_address_size(); ++i) {
    InstructionCounts& sum = counts.instructions[InstructionAt(code, packet.access_address(i))];
    sum.measured_requests += static_cast<double>(packet.access_requests(i));
    sum.measured_threads += static_cast<double>(packet.access_threads(i));
    sum.measured_spread += static_cast<double>(packet.access_spread(i));
  }
}

WarpLives::Mean MeanLife(std::span<const uint32_t> durations) {
  const auto count = static_cast<double>(durations.size());
  WarpLives::Mean mean{std::accumulate(durations.begin(), durations.end(), 0.0) / count};
  for (const double ns : durations) mean.variance += std::pow((ns - mean.ns) / count, 2);
  return mean;
}

void AddLives(const WarpClocks& packet, const Shape& shape, WarpLives& lives) {
  constexpr size_t kFewestForAMean = 24;
  const std::span<const uint32_t> durations(packet.warp_duration_ns().data(),
                                            packet.warp_duration_ns().size());
  const size_t all = durations.size();
  const auto places = static_cast<size_t>(std::ceil(shape.BlockThreads() / kWarpLanes));
  const size_t groups = std::clamp<size_t>(all / kFewestForAMean, 1, places);
  WarpLives::Mean block;
  for (size_t group = 0; group < groups; ++group) {
    const WarpLives::Mean mean = MeanLife(durations.subspan(group * all / groups, all / groups));
    if (mean.ns > block.ns) block = mean;
  }
  for (const auto& [sum, mean] :
       {std::pair(&lives.warp, MeanLife(durations)), {&lives.block, block}}) {
    // Whole numbers add up alike in any order.
    sum->ns += std::round(mean.ns);
    sum->variance += std::round(mean.variance);
  }
  ++lives.launches;
  lives.warps += static_cast<double>(all);
  lives.launch_ns += static_cast<double>(packet.launch_ns());
  lives.last_start_ns += std::ranges::max(packet.warp_start_ns());
}

void AddClocks(const WarpClocks& packet, const ProbeCounts& estimate, const sass::KernelCode& code,
               Clocks& clocks) {
  RequireEqualColumns(packet.warp_start_ns(), packet.warp_duration_ns());
  RequireEqualColumns(packet.address(), packet.instructions(), packet.wait(), packet.cycles());
  Require(!packet.warp_start_ns().empty(), "it has clocks of no warps");
  const Shape shape = ReadGridAndBlock(estimate);
  if (packet.launch_ns() > 0) AddLives(packet, shape, clocks.lives[shape]);
  for (int i = 0; i < estimate.run_warps_size() && !packet.address().empty(); ++i) {
    clocks.issues += static_cast<double>(estimate.run_warps(i)) * estimate.run_instructions(i);
  }
  uint64_t covered = 0;
  for (int i = 0; i < packet.address_size(); ++i) {
    const uint32_t instructions = packet.instructions(i);
    const size_t begin = InstructionAt(code, packet.address(i), std::max(instructions, 1U));
    if (instructions > 1) covered += instructions;
    Require(covered <= code.text.size(), "its runs of instructions overlap");
    for (size_t index = begin; index < begin + instructions; ++index) {
      clocks.cycles[index].Of(static_cast<Wait>(packet.wait(i))) +=
          std::round(static_cast<double>(packet.cycles(i)) / instructions);
    }
  }
}

void AddSampling(const SampledCounts& packet, const sass::KernelCode& code, Counts& counts) {
  const ProbeCounts& estimate = packet.estimate();
  RequireEqualColumns(estimate.run_address(), packet.run_warps_error(), packet.run_snapshots());
  // Every launch of a graph follows the same warps, so their errors don't average out.
  const auto add_error = [&](double& sum, uint64_t more) {
    const auto error = static_cast<double>(more);
    sum = estimate.has_first_launch_number() ? std::hypot(sum, error) : sum + error;
  };
  Sampling& sampling = counts.sampling ? *counts.sampling : counts.sampling.emplace();
  Sampling::Snapshots snapshots{.with_subnormals =
                                    static_cast<double>(packet.subnormal_snapshots())};
  for (int i = 0; i < estimate.run_address_size(); ++i) {
    const auto warps = static_cast<double>(estimate.run_warps(i));
    const size_t begin = InstructionAt(code, estimate.run_address(i), estimate.run_instructions(i));
    for (InstructionCounts& sum :
         std::span(counts.instructions).subspan(begin, estimate.run_instructions(i))) {
      add_error(sum.warps_error, packet.run_warps_error(i));
      if (packet.run_snapshots(i) == 0) sum.unseen_warps += warps;
    }
    sampling.issues += warps * estimate.run_instructions(i);
    snapshots.all += static_cast<double>(packet.run_snapshots(i));
  }
  add_error(sampling.issues_error, packet.issues_error());
  sampling.operations += static_cast<double>(packet.sampled_operations());
  sampling.snapshots.all += snapshots.all;
  sampling.snapshots.with_subnormals += snapshots.with_subnormals;
  if (estimate.has_first_launch_number())
    sampling.by_launch[estimate.first_launch_number()] = snapshots;
  if (packet.has_clocks()) AddClocks(packet.clocks(), estimate, code, counts.clocks);
}

}  // namespace

std::shared_ptr<const Kernel> KernelPool::Read(Function function) {
  function.clear_id();
  function.clear_module_hash();
  std::string packet = function.SerializeAsString();
  std::unique_lock lock(mutex_);
  if (const auto known = by_packet_.find(packet); known != by_packet_.end()) return known->second;
  lock.unlock();
  auto kernel = std::make_shared<const Kernel>(ReadKernel(function));
  lock.lock();
  // Another thread may have read it meanwhile.
  return by_packet_.try_emplace(std::move(packet), std::move(kernel)).first->second;
}

Shape ReadShape(const Replay& replay) { return ReadGridAndBlock(replay); }

Shape ReadShape(const LaunchConfig& config) {
  Shape shape = ReadGridAndBlock(config);
  shape.cluster = ReadExtent(config.cluster());
  shape.shared_bytes = config.static_shared_bytes() + config.dynamic_shared_bytes();
  if (config.has_carveout_percent()) shape.carveout_percent = config.carveout_percent();
  return shape;
}

const ProbeCounts& CountsIn(const Packet& packet) {
  return packet.has_sampled_counts() ? packet.sampled_counts().estimate() : packet.probe_counts();
}

void AddCounts(const Packet& either, const sass::KernelCode& code, Counts& counts) {
  const ProbeCounts& packet = CountsIn(either);
  Require(counts.launches == 0 || either.has_sampled_counts() == counts.sampling.has_value(),
          "a kernel has both exact and sampled counts");
  Require(packet.launches() > 0, "it has counts of no launches");
  const auto launches = static_cast<double>(packet.launches());
  counts.instructions.resize(code.text.size());
  counts.launches += launches;
  if (packet.grid().empty() || !counts.launched_threads) {
    counts.launched_threads.reset();
  } else {
    *counts.launched_threads += launches * ReadGridAndBlock(packet).Threads();
  }
  AddExecutions(packet, code, counts);
  if (packet.values_checked()) AddValues(packet, code, counts);
  AddAccesses(packet, code, counts);
  if (either.has_sampled_counts()) AddSampling(either.sampled_counts(), code, counts);
}

void AddSamples(const PcSamples& packet, const sass::KernelCode& code,
                const std::function<std::string(uint32_t)>& name_of, Samples& samples) {
  constexpr std::string_view kBeforeReason = "issue_stalled_";
  RequireEqualColumns(packet.address(), packet.reason_name_id(), packet.samples());
  samples.issuing.resize(code.text.size());
  for (int i = 0; i < packet.address_size(); ++i) {
    const size_t index = InstructionAt(code, packet.address(i));
    std::string reason = name_of(packet.reason_name_id(i));
    // CUPTI's totals, and its second count of each reason for cycles in which nothing issued.
    if (reason.ends_with("_not_issued") || reason.find("pcsamp_sample") != std::string::npos) {
      continue;
    }
    if (const size_t at = reason.find(kBeforeReason); at != std::string::npos) {
      reason.erase(0, at + kBeforeReason.size());
    }
    const auto count = static_cast<double>(packet.samples(i));
    samples.by_reason[reason] += count;
    samples.stalled[reason][index] += count;
    if (reason == "selected") samples.issuing[index] += count;
  }
}

}  // namespace fpprobe::analyzer

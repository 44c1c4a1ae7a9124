#include "analyzer/load/count_packets.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/load/kernel_packets.h"

namespace fpprobe::analyzer {
namespace {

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
    if (count > 0) KeepEarlier(first, launch);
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
  const Shape shape = ReadShape(estimate);
  if (packet.launch_ns() > 0) AddLives(packet, shape, clocks.lives[shape]);
  if (!packet.address().empty()) clocks.issues += IssuesIn(estimate);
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
    snapshots.all += static_cast<double>(packet.run_snapshots(i));
  }
  sampling.issues += IssuesIn(estimate);
  add_error(sampling.issues_error, packet.issues_error());
  sampling.operations += static_cast<double>(packet.sampled_operations());
  sampling.snapshots.all += snapshots.all;
  sampling.snapshots.with_subnormals += snapshots.with_subnormals;
  if (estimate.has_first_launch_number())
    sampling.by_launch[estimate.first_launch_number()] = snapshots;
  if (packet.has_clocks()) AddClocks(packet.clocks(), estimate, code, counts.clocks);
}

}  // namespace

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
    *counts.launched_threads += launches * ReadShape(packet).Threads();
  }
  AddExecutions(packet, code, counts);
  if (packet.values_checked()) AddValues(packet, code, counts);
  AddAccesses(packet, code, counts);
  if (either.has_sampled_counts()) AddSampling(either.sampled_counts(), code, counts);
}

double IssuesIn(const ProbeCounts& packet) {
  double issues = 0;
  for (int i = 0; i < packet.run_warps_size(); ++i) {
    issues += static_cast<double>(packet.run_warps(i)) * packet.run_instructions(i);
  }
  return issues;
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

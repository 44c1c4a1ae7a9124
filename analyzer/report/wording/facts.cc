#include "analyzer/report/wording/facts.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <cmath>

#include "analyzer/report/wording/callers.h"
#include "analyzer/report/wording/kernels.h"
#include "analyzer/report/wording/places.h"
#include "analyzer/report/wording/table.h"

namespace fpprobe::analyzer {
namespace {

enum class Unit : uint8_t {
  kNumber,
  kRate,  // Per thread, or per 100 instructions where nothing was counted.
  kMean,
  kShare,
  kFactor,
  kNs,
  kBytes,
  kName,
  kYesOrNo,
  kTrue,  // The label says it all.
};

// Where a fact stands, unless it follows another of its metric.
enum class LinePlace : uint8_t { kOwnLine, kAfterTheLast };

struct MetricRow {
  Metric term;
  const char* id;
  Unit unit;
  const char* label;  // "{}" stands for the figures, which otherwise follow a colon.
  LinePlace place = LinePlace::kOwnLine;
};

consteval auto Metrics() {
  using enum Metric;
  using enum Unit;
  constexpr LinePlace kAfter = LinePlace::kAfterTheLast;
  // clang-format off
  return std::to_array<MetricRow>({
    {kInstructions, "instructions_per_thread", kNumber, "instructions per thread"},
    {kInstructionsInCode, "instructions_in_code", kNumber, "instructions in the code"},
    {kSampledIssues, "sampled_issues", kNumber, "samples of issued instructions per launch"},
    {kOwnInstructions, "own_instructions", kNumber, "{} of them ", kAfter},
    {kInstructionsOfClass, "class_per_thread", kNumber, "by class"},
    {kExecutionsOfOpcode, "opcode_count", kNumber, "opcodes"},
    {kExecutionsOfLine, "line_count", kNumber, "instructions by line"},
    {kThreads, "threads", kNumber, "threads per launch"},
    {kIdenticalCode, "identical_code", kTrue, "the machine code is identical"},
    {kCompilerOptions, "compiler_options", kName, "compiler options"},
    {kCompilerVersion, "compiler_version", kName, "compiler"},
    {kArchitecture, "architecture", kNumber, "built for sm"},
    {kDebugOption, "debug_build", kYesOrNo, "built with -G, which turns the optimiser off"},
    {kFusedProducts, "fmad_false", kYesOrNo, "built with -fmad=false"},
    {kRegisters, "registers", kNumber, "registers per thread", kAfter},
    {kRegisterCap, "register_cap", kName, "capped by {}", kAfter},
    {kStackBytes, "stack_bytes", kBytes, "stack frame"},
    {kSharedBytes, "shared_bytes", kBytes, "shared memory per block"},
    {kCarveOut, "carve_out", kShare, "shared-memory carve-out"},
    {kGrid, "grid", kName, "grid"},
    {kBlock, "block", kName, "block", kAfter},
    {kCluster, "cluster", kName, "cluster", kAfter},
    {kLaunchShapes, "launch_shapes", kNumber, "launch shapes: {}, of which one is shown"},
    {kOccupancy, "occupancy", kShare, "theoretical occupancy", kAfter},
    {kWarpsPerSm, "warps_per_sm", kNumber, "warps on each", kAfter},
    {kBusySms, "busy_sms", kNumber, "SMs in use"},
    {kWaves, "waves", kNumber, "waves", kAfter},
    {kLaneFill, "lane_fill", kShare, "lanes that have a thread"},
    {kNextOccupancy, "next_occupancy", kShare, "the next step up is {}"},
    {kRegistersForNext, "registers_for_next_step", kNumber, "it needs at most {} registers", kAfter},
    {kSharedBytesForNext, "shared_bytes_for_next_step", kNumber, "it needs at most {} bytes of shared memory", kAfter},
    {kChecks, "checks", kRate, "checks"},
    {kPrintfCalls, "printf_calls", kRate, "calls of printf", kAfter},
    {kFunctionCalls, "calls", kRate, "calls"},
    {kCallees, "callee", kName, "not inlined", kAfter},
    {kMathOperations, "math_operations_in_code", kNumber, "in the code"},
    {kSlowPathRate, "slow_path_rate", kShare, "operations that took the slow path"},
    {kNonfiniteResults, "nonfinite_results", kNumber, "results per launch that became NaN or infinite"},
    {kSubnormalValues, "subnormal_inputs", kNumber, "subnormal inputs per launch"},
    {kFlushable, "flushable_values", kNumber, "values per launch that -ftz or fast math would flush to zero"},
    {kDenormalMode, "denormal_mode", kName, "denormal mode"},
    {kNewNans, "new_nans", kNumber, "NaNs per launch from operands that aren't NaN"},
    {kNewInfinities, "new_infinities", kNumber, "infinities per launch from finite operands"},
    {kZeroDivisors, "zero_divisors", kNumber, "divisions by zero per launch"},
    {kFlushedInputs, "flushed_inputs", kNumber, "inputs flushed per launch"},
    {kFlushedResults, "flushed_results", kNumber, "results flushed per launch"},
    {kFlushesInAll, "flushes_in_all", kNumber, "in all launches", kAfter},
    {kFirstLaunch, "first_launch", kNumber, "first seen in launch {}", kAfter},
    {kFp64Share, "fp64_share", kShare, "FP64's share of the floating-point work"},
    {kFp64Slowness, "fp32_to_fp64_ratio", kNumber, "this GPU runs FP64 at 1/{} of FP32's rate"},
    {kDeclaredDoubles, "declared_doubles", kTrue, "a variable is declared as a double, so this may be on purpose"},
    {kSlowdownOnSlowFp64, "slowdown_at_fp64_1_64", kFactor, "with FP64 at 1/64, as on a GeForce: {} as long as in float"},
    {kMatrixType, "matrix_type", kName, "inputs", kAfter},
    {kMatrixInstruction, "matrix_instruction", kName, "multiplies with"},
    {kProductsPerWait, "products_per_wait", kNumber, "wgmma instructions between waits"},
    {kSwapAttempts, "swap_attempts", kRate, "compare-and-swap attempts"},
    {kGlobalAtomics, "global_atomics", kRate, "global atomics"},
    {kSharedAtomics, "shared_atomics", kRate, "shared atomics"},
    {kGenericAtomics, "generic_atomics", kRate, "atomics on generic addresses (global or shared)"},
    {kLanesPerSector, "lanes_per_sector", kNumber, "lanes of a warp that meet in one sector"},
    {kLanesPerBank, "lanes_per_bank", kNumber, "lanes of a warp that meet in one bank"},
    {kSerialTime, "serial_atomics_ns", kNs, "on one address a launch's atomics would take {}; whether they share one isn't measured"},
    {kIntegerDivisions, "integer_divisions", kRate, "integer divisions"},
    {kWideComparisons, "wide_comparisons", kRate, "64-bit comparisons"},
    {kAccessWidth, "access_width", kMean, "bytes per thread in each access"},
    {kBytesAccessed, "bytes_accessed", kBytes, "bytes accessed for the same computation"},
    {kLoadedWords, "words_per_100_multiply_adds", kNumber, "32-bit words loaded per 100 multiply-adds"},
    {kShareOfPeak, "share_of_peak", kShare, "{} of the peak", kAfter},
    {kReadOnlyLoads, "read_only_loads", kShare, "loads that the compiler knows to be read-only"},
    {kCacheModifier, "cache_modifier_count", kNumber, "accesses by cache modifier"},
    {kSectorsPerRequest, "sectors_per_request", kMean, "sectors per request"},
    {kWavefrontsPerRequest, "wavefronts_per_request", kMean, "wavefronts per request"},
    {kLeastPerRequest, "least_per_request", kMean, "{} would do", kAfter},
    {kWaitTime, "wait_ns", kNs, "a launch's time by what its warps do"},
    {kTimeOfLine, "line_ns", kNs, "a launch's time by line"},
    {kBarriers, "barriers_per_warp", kNumber, "barriers per warp"},
    {kShuffles, "shuffles_per_warp", kNumber, "shuffles per warp", kAfter},
    {kFences, "fences_per_warp", kNumber, "fences per warp"},
    {kOrderedAccesses, "ordered_accesses_per_warp", kNumber, "volatile or acquiring accesses per warp"},
    {kConstantLoads, "constant_load_bytes", kMean, "bytes in each constant load"},
    {kAddressesPerLoad, "constant_addresses", kMean, "addresses in a warp's constant load"},
    {kChainCycles, "cycles_per_instruction_alone", kMean, "cycles per instruction for a warp on its own"},
    {kAsynchronousCopies, "copies_per_warp", kNumber, "asynchronous copies per warp"},
    {kGroupsInFlight, "copy_groups_in_flight", kMean, "groups of copies left in flight at a wait"},
    {kCoverCycles, "cycles_before_wait", kNumber, "cycles of work between a load and the wait for it"},
    {kLoadsPerWait, "loads_per_wait", kMean, "loads in flight together"},
    {kLoadLatency, "load_latency_cycles", kNumber, "cycles until a batch of loads has arrived"},
    {kSameRequests, "same_requests", kTrue, "it makes no more requests, for no more sectors"},
    {kUncachedLoads, "uncached_loads", kShare, "loads that bypass L1 or are evicted first"},
    {kSharedBytesPerSm, "shared_bytes_per_sm", kBytes, "set aside as shared memory on an SM"},
    {kAchievedOccupancy, "achieved_occupancy", kShare, "achieved occupancy"},
    {kTail, "tail", kShare, "the tail's share of a launch", kAfter},
    {kActiveLanes, "active_lanes", kMean, "active lanes of 32"},
    {kStepsPerTrip, "operations_per_trip", kNumber, "useful operations in each trip of a loop"},
    {kHotCodeBytes, "hot_code_bytes", kBytes, "code that runs nine tenths of the time"},
    {kStallCycles, "stall_cycles", kNumber, "cycles of waiting per instruction issued"},
    {kEstimatedGain, "estimated_gain", kShare, "estimated gain: {} of the kernel's time"},
    {kKernelName, "kernel", kName, "kernel"},
    {kKernelTime, "kernel_ns", kNs, "launches without a counterpart"},
    {kLibrary, "library", kName, "libraries"},
    {kLoadingTime, "loading_ns", kNs, "includes {} for loading the kernels that only that side runs"},
    {kLaunches, "launches", kNumber, "launches"},
    {kMeanLaunchTime, "mean_launch_ns", kNs, "mean duration", kAfter},
    {kLaunchCalls, "launch_calls", kNumber, "launch calls"},
    {kGraphShare, "graph_share", kShare, "kernels in graphs", kAfter},
    {kHostTimePerLaunch, "host_ns_per_launch", kNs, "the GPU waits for the host, which takes {} per launch"},
    {kIdleTime, "gpu_idle_ns", kNs, "the GPU idles for {} between launches", kAfter},
    {kSteps, "steps", kNumber, "{} steps, each of which takes about as long"},
    {kAddedWork, "added_work_ns", kNs, "time in the added launches"},
    {kOperatorTime, "operator_ns", kNs, "time by operator"},
    {kProductInputs, "product_inputs", kName, "inputs of matrix products and convolutions"},
    {kConversionTime, "layout_conversion_ns", kNs, "time converting between NCHW and NHWC"},
    {kVariable, "variable", kName, "environment"},
    {kWaits, "waits", kNumber, "the host waits for its kernels {} times"},
    {kStreams, "streams", kNumber, "streams that run kernels", kAfter},
    {kOverlappedHostTime, "overlapped_host_ns", kNs, "host work that runs beside the GPU's"},
    {kOverlappedCopyTime, "overlapped_copies_ns", kNs, "copies that overlap other work"},
    {kQueuedTime, "queued_ns", kNs, "the host waits for {} while none of its own work runs"},
    {kCopies, "transfers", kNumber, "transfers"},
    {kCopiedBytes, "transferred_bytes", kBytes, "size in all", kAfter},
    {kCopyTime, "transfer_ns", kNs, "time", kAfter},
    {kPageableBytes, "pageable_bytes", kBytes, "pageable"},
    {kMigratedBytes, "migrated_bytes", kBytes, "migrated"},
    {kMigratingTime, "migrating_launches_ns", kNs, "launches during which pages migrate", kAfter},
    {kApiCalls, "api_calls", kNumber, "calls"},
    {kIdleInCalls, "gpu_idle_in_calls_ns", kNs, "they keep the GPU idle for {}", kAfter},
    {kCaller, "caller", kName, "called in {}"},
    {kCollectiveTime, "communication_ns", kNs, "time in communication kernels"},
    {kRankTime, "rank_work_ns", kNs, "its GPU work and copies take {}"},
    {kTypicalRankTime, "typical_rank_work_ns", kNs, "a typical other rank's take {}", kAfter},
    {kEqualWork, "equal_total_work", kTrue, "all ranks together did as much GPU work on both sides"},
    {kCompilations, "jit_compilations", kNumber, "modules compiled"},
    {kCompileTime, "jit_compile_ns", kNs, "time", kAfter},
    {kCacheLoadTime, "jit_cache_load_ns", kNs, "time to read from the driver's cache"},
    {kColdestCompileTime, "coldest_jit_compile_ns", kNs, "the coldest run compiled for {}"},
    {kHostCodeTime, "host_code_ns", kNs, "time outside CUDA calls"},
    {kHostTime, "host_counter_ns", kNs, "{}"},
    {kHostCounter, "host_counter", kNumber, "{}", kAfter},
    {kLaunchCallTime, "launch_call_ns", kNs, "in step with it, the driver's part of a launch"},
    {kGpu, "gpu", kName, "GPU"},
    {kSms, "sms", kNumber, "SMs of the GPU", kAfter},
    {kCpu, "cpu", kName, "CPU"},
    {kSmClock, "sm_clock_mhz", kNumber, "sampled SM clock: {} MHz"},
    {kThrottledBy, "throttled_by", kName, "throttled by {}", kAfter},
    {kProcess, "process", kName, "in '{}'"},
  });
  // clang-format on
}

constexpr auto kMetrics = Metrics();
static_assert(WordsEveryTerm(kMetrics));

const MetricRow& RowOf(Metric metric) { return kMetrics[static_cast<size_t>(metric)]; }

std::string WordValue(const Value& value, Unit unit) {
  if (const auto* name = std::get_if<std::string>(&value)) return *name;
  if (const auto* extent = std::get_if<Shape::Extent>(&value)) return FormatExtent(*extent);
  if (const bool* yes = std::get_if<bool>(&value)) return *yes ? "yes" : "no";
  const double* number = std::get_if<double>(&value);
  if (number == nullptr) return "unknown";
  if (unit == Unit::kMean) return absl::StrFormat("%.1f", *number);
  if (unit == Unit::kFactor) return absl::StrFormat("%.1f×", *number);
  if (unit == Unit::kShare) return FormatShare(*number);
  if (unit == Unit::kNs) return FormatTime(*number);
  return unit == Unit::kBytes ? FormatDataSize(*number) : FormatCount(*number);
}

// "FFMA 10 → 20". A fact on one side says which, unless that goes without saying.
std::string WordValues(const Fact& fact, bool of_one_side) {
  const Unit unit = RowOf(fact.metric).unit;
  const auto& [a, b] = fact.values;
  std::string text = fact.metric == Metric::kStallCycles    ? DescribeStall(fact.subject)
                     : fact.metric == Metric::kWaitTime     ? DescribeWait(fact.subject)
                     : fact.metric == Metric::kOperatorTime ? FormatOperator(fact.subject)
                                                            : fact.subject;
  if (!text.empty()) text += " ";
  if (a && b) {
    absl::StrAppend(&text, WordValue(*a, unit), " → ", WordValue(*b, unit));
    const double* from = std::get_if<double>(&*a);
    const double* to = std::get_if<double>(&*b);
    const bool is_counter = fact.metric == Metric::kHostCounter || fact.metric == Metric::kHostTime;
    if (!is_counter || from == nullptr || to == nullptr || *from <= 0 ||
        std::abs(*to / *from - 1) < 0.005)
      return text;
    return absl::StrCat(text, " (", FormatRelativeChange(*to / *from - 1), ")");
  }
  text += WordValue(a ? *a : *b, unit);
  if (fact.metric == Metric::kKernelTime) return text + (a ? " in a" : " in b");
  return a && !of_one_side ? text + " (a)" : text;
}

// What a reader must know to trust it.
std::string WordGrounds(const Fact& fact, const FactSetting& setting) {
  const bool of_values =
      fact.metric == Metric::kFlushable || fact.metric == Metric::kSubnormalValues;
  if (of_values && setting.profile != nullptr)
    return " (" + CheckedLaunches(*setting.profile) + ")";
  if (fact.metric == Metric::kInstructionsInCode || fact.metric == Metric::kMathOperations)
    return "";
  if (fact.metric == Metric::kExecutionsOfOpcode || fact.metric == Metric::kExecutionsOfLine ||
      fact.metric == Metric::kCacheModifier) {
    return fact.grounds == Grounds::kExecuted ? " (per launch)" : " (in the code)";
  }
  static constexpr std::array kRemarks = {" (estimated from the code)",
                                          " (sampled)",
                                          "",
                                          "",
                                          " (by a model, not measured)",
                                          " (a guess: it depends on data or arguments)",
                                          " (timed)"};
  return kRemarks[static_cast<size_t>(fact.grounds)];
}

}  // namespace

const char* IdOf(Metric metric) { return RowOf(metric).id; }

const char* UnitOf(const Fact& fact) {
  static constexpr std::array kUnits = {"count", "per_thread", "mean", "share", "factor",
                                        "ns",    "bytes",      "name", "flag",  "flag"};
  const Unit unit = RowOf(fact.metric).unit;
  if (unit == Unit::kRate && fact.grounds != Grounds::kExecuted) return "per_100_instructions";
  return kUnits[static_cast<size_t>(unit)];
}

const char* NameOf(Grounds grounds) {
  static constexpr std::array kNames = {"static",   "sampled", "executed", "recorded",
                                        "modelled", "guessed", "timed"};
  return kNames[static_cast<size_t>(grounds)];
}

std::vector<std::string> WordFacts(std::span<const Fact> facts, const FactSetting& setting) {
  constexpr size_t kMostOfAMetric = 5;
  std::vector<std::string> lines;
  std::string last_grounds;
  for (size_t first = 0, end = 0; first < facts.size(); first = end) {
    const Fact& fact = facts[first];
    const MetricRow& row = RowOf(fact.metric);
    // Where a figure is part of a sentence, its side is named at the end.
    const bool is_in_sentence =
        absl::StrContains(row.label, "{}") && !absl::EndsWith(row.label, "{}");
    std::string figures;
    for (end = first; end < facts.size() && facts[end].metric == fact.metric; ++end) {
      if (end - first > kMostOfAMetric) continue;
      absl::StrAppend(&figures, end == first ? "" : ", ",
                      end - first < kMostOfAMetric
                          ? WordValues(facts[end], setting.of_one_side || is_in_sentence)
                          : "…");
    }
    std::string text = row.label;
    if (row.unit == Unit::kRate) {
      text += fact.grounds == Grounds::kExecuted ? " per thread" : " per 100 instructions";
    }
    if (row.unit != Unit::kTrue && absl::StrReplaceAll({{"{}", figures}}, &text) == 0) {
      absl::StrAppend(&text, ": ", figures);
    }
    if (is_in_sentence && !fact.values[1] && !setting.of_one_side &&
        fact.metric != Metric::kFp64Slowness)
      text += " (a)";
    if (fact.metric == Metric::kOwnInstructions) text += setting.own_instructions;
    const std::string grounds = WordGrounds(fact, setting);
    if (row.place == LinePlace::kOwnLine || lines.empty()) {
      lines.push_back(text + grounds);
      last_grounds = grounds;
    } else {
      const bool is_told = grounds == last_grounds || fact.metric == Metric::kOwnInstructions;
      absl::StrAppend(&lines.back(), "; ", text, is_told ? "" : grounds);
    }
  }
  return lines;
}

std::string WordFigures(const Fact& fact) {
  const MetricRow& row = RowOf(fact.metric);
  const std::string a = WordValue(*fact.values[0], row.unit);
  const std::string b = WordValue(*fact.values[1], row.unit);
  const bool is_named = fact.metric != Metric::kOccupancy && fact.subject.empty();
  return absl::StrCat(a, a == b ? "" : " → " + b, is_named ? " " : "", is_named ? row.label : "",
                      a == b ? " in both" : "");
}

}  // namespace fpprobe::analyzer

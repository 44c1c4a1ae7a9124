// docs/json.md describes every field. What is unknown is null, never 0.
#include "analyzer/report/json.h"

#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "analyzer/model/activity.h"
#include "analyzer/model/ptx_run.h"
#include "analyzer/report/callers_json.h"
#include "analyzer/report/causes_json.h"
#include "analyzer/report/experiments_json.h"
#include "analyzer/report/kernel_digest.h"
#include "analyzer/report/limits.h"
#include "analyzer/report/waits.h"
#include "analyzer/report/wording/account.h"
#include "analyzer/report/wording/kernels.h"
#include "analyzer/verdict/analysis.h"

namespace fpprobe::analyzer {
namespace {

constexpr int kSchemaVersion = 1;

Json MixJson(const Mix& mix) {
  Json json = {{"total", Number(mix.total)}};
  for (const MixColumn& column : kMixColumns)
    json[column.id] = Number(mix[column.instruction_class]);
  return json;
}

// Null unless the kernel's counts come from sampling twins.
const Sampling* SamplingOf(const KernelProfile& profile) {
  const Counts* counts = profile.run.counts.get();
  return counts != nullptr && counts->sampling ? &*counts->sampling : nullptr;
}

Json InstructionsJson(const KernelMix& mix, Basis basis, const Sampling* sampling = nullptr,
                      bool of_ptx = false) {
  Json json =
      Merged({{"basis", NameOf(basis)},
              {"level", of_ptx ? "ptx" : "machine"},
              {"relative_error", sampling != nullptr ? Number(sampling->RelativeError()) : Json()}},
             MixJson(mix.all));
  json["lines"] = ArrayOf(mix.by_line, [](const auto& entry) {
    return Merged(LineJson(entry.first), MixJson(entry.second));
  });
  return json;
}

// Without all events, a trace counts only some of the new non-finite results.
Json ValueCountsJson(const ValueCounts* counts, bool has_all_events) {
  const auto field = [&](double ValueCounts::*of, bool is_whole = true) {
    return counts != nullptr && (is_whole || counts->*of > 0) ? Number(counts->*of) : Json();
  };
  return {{"inputs", field(&ValueCounts::inputs)},
          {"results", field(&ValueCounts::results)},
          {"flushed_inputs", field(&ValueCounts::flushed_inputs)},
          {"flushed_results", field(&ValueCounts::flushed_results, has_all_events)},
          {"new_nonfinite_results", field(&ValueCounts::new_nonfinite_results, has_all_events)},
          {"underflows", field(&ValueCounts::underflows, has_all_events)},
          {"saturations", field(&ValueCounts::saturations, has_all_events)}};
}

Json OverRunJson(const ValueProfile& values) {
  return ArrayOf(values.over_run, [](const StretchValues& stretch) -> Json {
    return {{"first_launch", stretch.first_launch},
            {"checked_launches", Number(stretch.launches)},
            {"inputs", Number(stretch.inputs)},
            {"results", Number(stretch.results)}};
  });
}

Json RankedLaunchesJson(const KernelRun& run) {
  return ArrayOf(run.ranked_ns, [](double ns) { return Nanoseconds(ns); });
}

Json DenormalsJson(const KernelProfile& profile) {
  const ValueProfile* values =
      profile.code && profile.code->values ? &*profile.code->values : nullptr;
  const bool checked = values != nullptr;
  const Sampling* sampling = SamplingOf(profile);
  const bool whole = checked && profile.run.counts->has_all_events;
  const auto line = [&](const auto& entry) {
    return Merged(LineJson(entry.first), ValueCountsJson(&entry.second, whole));
  };
  Json json = {
      {"mode", NameOf(profile.code ? profile.code->denormal_mode : DenormalMode::kUnknown)}};
  json.update(ValueCountsJson(checked ? &values->own : nullptr, whole));
  json.update(
      {{"level", checked ? Json(profile.run.counts->has_ptx_values ? "ptx" : "machine") : Json()},
       {"checked_launches", Number(checked ? profile.run.counts->checked_launches : 0)},
       {"sampled_operations", sampling != nullptr ? Number(sampling->operations) : Json()},
       {"relative_error", checked && sampling != nullptr && values->own.AnySubnormal()
                              ? Number(sampling->SubnormalError())
                              : Json()},
       {"first_launch", checked ? OrNull(values->first_launch) : Json()},
       {"last_clean_launch", checked ? OrNull(values->last_clean_launch) : Json()},
       {"over_run", checked ? OverRunJson(*values) : Json()},
       {"scratch", checked ? ValueCountsJson(&values->scratch, whole) : Json()},
       {"maybe_discarded", checked ? ValueCountsJson(&values->doubtful, whole) : Json()},
       {"unchecked_types", profile.code ? Json(NamesOfTypes(profile.code->unchecked)) : Json()},
       {"lines", checked ? ArrayOf(values->by_line, line) : Json()},
       {"summary", SubnormalSummary(profile)}});
  return json;
}

Json MathJson(const KernelProfile& profile) {
  const CodeProfile& code = *profile.code;
  // The library's slow paths are ordinary PTX, which only line information tells apart.
  const bool hides_library = profile.HasPtxCounts() && profile.run.ptx->origins.empty();
  return ArrayOf(code.math, [&](const MathSite& site) {
    const bool counted = code.executed_mix.has_value();
    return Merged(LineJson(site.line),
                  {{"operation", site.operation.name},
                   {"kind", NameOf(site.operation.precision)},
                   {"in_code", site.copies},
                   {"executed", counted ? Number(site.executed) : Json()},
                   {"slow_path",
                    counted && !(hides_library && site.operation.precision == Precision::kLibrary)
                        ? Number(site.slow_trips)
                        : Json()},
                   {"slow_path_subnormal", code.values ? Number(site.subnormal_trips) : Json()}});
  });
}

Json TimesJson(const LaunchTimes& times) {
  return {
      {"launches", Number(times.launches)},
      {"timed_launches", Number(times.timed_launches)},
      {"untraced_launches", Number(times.untraced_launches)},
      {"median_ns", Nanoseconds(times.median_ns)},
      {"total_ns", Nanoseconds(times.total_ns, times.total_ns > 0)},
      {"estimated_ns", Nanoseconds(times.estimated_ns + times.untraced_ns, times.total_ns > 0)}};
}

Json ResidencyJson(const std::optional<Residency>& residency) {
  Json step;
  if (residency && residency->next_step) {
    step = {{"registers", residency->next_step->registers_per_thread},
            {"shared_bytes", residency->next_step->shared_bytes},
            {"blocks_per_sm", residency->next_step->occupancy.blocks},
            {"occupancy", residency->next_step->occupancy.fraction}};
  }
  return {{"occupancy", residency ? Json(residency->occupancy.fraction) : Json()},
          {"occupancy_limiter", residency ? Json(NameOf(residency->occupancy.limiter)) : Json()},
          {"blocks_per_sm", residency ? Json(residency->occupancy.blocks) : Json()},
          {"waves", residency ? Number(residency->waves) : Json()},
          {"next_occupancy_step", step}};
}

Json PatternJson(const Accesses& accesses) {
  return accesses.Measured() ? Json(accesses.PerRequest()) : Json();
}

Json KernelSideJson(const KernelProfile& profile) {
  const Kernel& kernel = profile.kernel();
  const std::optional<CodeProfile>& code = profile.code;
  const auto shape_json = [&](const auto& entry) {
    const Shape& shape = entry.first;
    return Merged(Merged({{"grid", shape.grid},
                          {"block", shape.block},
                          {"cluster", shape.cluster},
                          {"shared_bytes", shape.shared_bytes}},
                         TimesJson(entry.second)),
                  ResidencyJson(ResidencyOf(kernel, shape, profile.run.gpu)));
  };
  Json json = Merged({{"mangled_name", kernel.name.mangled}}, TimesJson(profile.run.times));
  json.update(
      {{"ranked_launch_ns", RankedLaunchesJson(profile.run)},
       {"probed_launches", Number(profile.probed_launches())},
       {"not_probed", profile.run.not_probed},
       {"values_not_checked", profile.run.values_not_checked},
       {"gpu", TextOrNull(profile.run.gpu.name)},
       {"architecture", kernel.code ? Json(kernel.code->architecture) : Json()},
       {"compiler_version", TextOrNull(kernel.compiler_version)},
       {"compiler_options", TextOrNull(kernel.compiler_options)},
       {"registers", OrNull(kernel.registers)},
       {"local_bytes", OrNull(kernel.local_bytes)},
       {"shared_bytes", profile.main_shape ? Json(profile.main_shape->shared_bytes) : Json()}});
  json.update(ResidencyJson(profile.residency));
  const bool executed = code && code->executed_work;
  json.update(
      {{"shapes", ArrayOf(profile.run.shapes, shape_json)},
       {"instructions", code ? InstructionsJson(code->mix(), code->work().basis,
                                                SamplingOf(profile), profile.HasPtxCounts())
                             : Json()},
       {"static_instructions", code ? InstructionsJson(code->static_mix, Basis::kStatic) : Json()},
       {"active_lanes", executed ? Json(code->work().LaneUse() * kWarpLanes) : Json()},
       {"sectors_per_request", code ? PatternJson(code->work().GlobalAccesses()) : Json()},
       {"wavefronts_per_request", code ? PatternJson(code->work()[AccessKind::kShared]) : Json()},
       {"throughput", ThroughputJson(profile)},
       {"warp_time", WarpTimeJson(profile)},
       {"achieved_occupancy", profile.fill ? Json(profile.fill->achieved_occupancy) : Json()},
       {"tail", profile.fill ? Json(profile.fill->blocks.tail) : Json()},
       {"stall_samples", profile.run.samples ? Json(profile.run.samples->by_reason) : Json()},
       {"replays", ReplaysJson(profile)},
       {"math", code ? MathJson(profile) : Json()},
       {"denormals", DenormalsJson(profile)}});
  return json;
}

Json KernelSumJson(const KernelSum& sum) {
  return {{"a_ns", Nanoseconds(sum.ns[0])},
          {"b_ns", Nanoseconds(sum.ns[1])},
          {"delta_ns", Nanoseconds(sum.delta_ns)}};
}

Json KernelsJson(const Analysis& analysis) {
  Json array = Json::array();
  for (const KernelEntry& kernel : analysis.kernels) {
    Json json = {{"id", array.size()},
                 {"rank", nullptr},
                 {"name", kernel.any().kernel().name.full},
                 {"mangled_name", kernel.any().kernel().name.mangled},
                 {"short_name", kernel.any().short_name},
                 {"test", kernel.process},
                 {"process", kernel.process},
                 {"callers", KernelCallersJson(analysis, kernel)}};
    if (analysis.comparing) {
      json.update({{"identical_code", OrNull(kernel.IdenticalCode())},
                   {"swapped", kernel.swapped},
                   {"delta_ns", Nanoseconds(kernel.delta_ns)},
                   {"significant", kernel.delta_ns ? Json(kernel.significant) : Json()}});
    }
    for (size_t side = 0; side < analysis.SideCount(); ++side) {
      Json& own = json[kSideNames[side]];
      if (!kernel.sides[side]) continue;
      own = KernelSideJson(*kernel.sides[side]);
      const LaunchTimes* times = TimesOfOneShape(kernel, side);
      own["shape_median_ns"] = times != nullptr ? Nanoseconds(times->median_ns) : Json();
    }
    array.push_back(std::move(json));
  }
  size_t rank = 0;
  for (const KernelEntry* kernel : RankedKernels(analysis)) {
    array[kernel - analysis.kernels.data()]["rank"] = ++rank;
  }
  return array;
}

Json PartsJson(const Analysis& analysis) {
  return ArrayOf(PartKinds(), [&](const PartKind& kind) -> Json {
    const PartTimes& part = analysis.parts[kind.part];
    const bool compared = analysis.comparing && analysis.timed;
    return {{"name", kind.id},
            {"a_ns", Nanoseconds(part.difference.ns[0], analysis.timed)},
            {"b_ns", Nanoseconds(part.difference.ns[1], compared)},
            {"noise_ns", Nanoseconds(part.difference.noise_ns(), compared && part.judged)},
            {"interval_ns",
             Nanoseconds(part.difference.spread_ns(), compared && part.difference.spread_ns() > 0)},
            {"machine_ns", Nanoseconds(part.difference.machine_ns, compared)},
            {"significant", compared ? Json(part.Counts() && analysis.delta_ns != 0) : Json()},
            {"set_apart", compared ? Json(part.set_apart) : Json()},
            {"may_hold_unreported_work", analysis.parts.MayHoldUnreportedWork(kind.part)}};
  });
}

Json StepJson(const Analysis& analysis) {
  const std::optional<Step>& step = analysis.parts.step;
  if (!step) return nullptr;
  return {{"a_ns", Nanoseconds(step->ns[0])},
          {"b_ns", Nanoseconds(step->ns[1], analysis.comparing)},
          {"a_steps", Number(step->count[0])},
          {"b_steps", analysis.comparing ? Number(step->count[1]) : Json()},
          {"machine_ns", Nanoseconds(step->machine_ns, analysis.comparing)}};
}

Json UsageJson(const HostUsage& usage) {
  Json json;
  for (const CounterKind& kind : CounterKinds()) {
    json[kind.id] = usage[kind.counter] ? Number(std::round(*usage[kind.counter])) : Json();
  }
  return json;
}

Json ActivityJson(const Activity& activity, bool idle_is_known) {
  static constexpr std::array<const char*, kRouteCount> kRoutes = {
      "to_device", "to_host", "read_back", "elsewhere", "migration", "on_device", "memset"};
  Json transfers;
  for (size_t route = 0; route < kRouteCount; ++route) {
    const TransferTotals& totals = activity.transfers[route];
    transfers[kRoutes[route]] = {{"count", Number(totals.count)},
                                 {"bytes", Number(totals.bytes)},
                                 {"pageable_bytes", Number(totals.pageable_bytes)},
                                 {"total_ns", Nanoseconds(totals.ns)}};
  }
  std::map<std::string, CallTotals> calls;
  for (const ApiFunction& function : activity.functions) calls[function.name].Add(function.totals);
  const auto call_json = [&](const auto& entry) -> Json {
    const HostTime& time = entry.second.time;
    return {{"name", entry.first},
            {"calls", Number(entry.second.calls)},
            {"total_ns", Nanoseconds(std::reduce(time.ns.begin(), time.ns.end()))},
            {"gpu_idle_ns", Nanoseconds(time.In(Part::kGpuIdle), idle_is_known)}};
  };
  return {{"waits", Number(activity.Waits())},
          {"api_calls", ArrayOf(calls, call_json)},
          {"transfers", transfers},
          {"host_counters", UsageJson(activity.usage.whole)},
          {"sm_clock_mhz", OrNull(activity.sm_clock_mhz)},
          {"throttle_reasons", activity.sm_clock_mhz ? Json(activity.throttle_reasons) : Json()}};
}

Json SidesJson(const Analysis& analysis) {
  Json json;
  for (size_t index = 0; index < analysis.SideCount(); ++index) {
    const SideProfile& side = analysis.sides[index];
    json[side.side] = {
        {"path", side.path},
        {"runs", side.runs},
        {"exit", ExitJson(side.exit)},
        {"wall_ns", Nanoseconds(analysis.parts.WallNs(index), analysis.timed)},
        {"estimated_ns", Nanoseconds(side.estimated_ns + side.untraced_ns, analysis.timed)},
        {"activity", side.activity
                         ? ActivityJson(*side.activity, !analysis.parts.has_unreported_work)
                         : Json()}};
  }
  return json;
}

}  // namespace

Json ExitJson(const std::optional<Exit>& exit) {
  if (!exit) return nullptr;
  return {{"status", exit->signal == 0 ? Json(exit->status) : Json()},
          {"signal", exit->signal != 0 ? Json(exit->signal) : Json()}};
}

Json AnalysisJson(const Analysis& analysis) {
  const bool compared = analysis.comparing && analysis.timed;
  return {{"schema_version", kSchemaVersion},
          {"verdict", VerdictJson(analysis.comparing, analysis.verdict)},
          {"why_inconclusive", TextOrNull(analysis.why_inconclusive)},
          {"delta_ns", Nanoseconds(analysis.delta_ns, compared)},
          {"interval_ns", Nanoseconds(analysis.spread_ns, compared && analysis.spread_ns > 0)},
          {"runs_needed", analysis.runs_needed > 0 ? Json(analysis.runs_needed) : Json()},
          {"resolution", OrNull(analysis.resolution)},
          {"step", StepJson(analysis)},
          {"fixed_time", analysis.parts.fixed_time},
          {"unexplained_ns", Nanoseconds(analysis.unexplained_ns, compared)},
          {"unexplained_notes", UnexplainedNotes(analysis)},
          {"differences", DifferencesJson(analysis)},
          {"sides", SidesJson(analysis)},
          {"parts", PartsJson(analysis)},
          {"causes", CausesJson(analysis)},
          {"claims", ClaimsJson(analysis)},
          {"not_the_cause", NotTheCause(analysis)},
          {"findings", FindingsJson(analysis)},
          {"experiments", ExperimentsJson(analysis)},
          {"kernels", KernelsJson(analysis)},
          {"callers", CallerRowsJson(analysis)},
          {"kernel_total", KernelSumJson(SumOfKernels(analysis, RankedKernels(analysis)))},
          {"probed_share",
           {{"a", OrNull(ProbedShare(analysis, 0))}, {"b", OrNull(ProbedShare(analysis, 1))}}},
          {"warnings", analysis.warnings},
          {"hints", analysis.hints}};
}

}  // namespace fpprobe::analyzer

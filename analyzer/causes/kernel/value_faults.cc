// nonfinite-values and flushed-values: results that are probably wrong. They cost no time, so they
// are only ever findings.
#include <array>
#include <cmath>

#include "analyzer/causes/detector.h"

namespace fpprobe::analyzer {
namespace {

Metric MetricOf(ValueFault::Kind kind) {
  constexpr std::array kMetrics = {Metric::kNewInfinities, Metric::kZeroDivisors,
                                   Metric::kNewNans,       Metric::kNonfiniteResults,
                                   Metric::kFlushedInputs, Metric::kFlushedResults};
  return kMetrics[static_cast<size_t>(kind)];
}

std::optional<Observation> ObserveFault(const Build& build, ValueFault ValueProfile::*which) {
  const std::optional<ValueProfile>& values = build.profile->code->values;
  if (!values || (*values.*which).per_launch.empty()) return std::nullopt;
  const ValueFault& fault = *values.*which;
  Observation seen{.diagnosis = {.source = fault.lines}, .share_is_gain = false};
  std::vector<Fact>& facts = seen.diagnosis.facts;
  const Grounds grounds =
      build.profile->run.counts->sampling ? Grounds::kSampled : Grounds::kExecuted;
  for (const auto& [kind, count] : fault.per_launch) {
    facts.push_back(SlowFact(MetricOf(kind), count, grounds));
  }
  if (fault.first_launch) {
    facts.insert(facts.begin() + 1, SlowFact(Metric::kFirstLaunch, *fault.first_launch, grounds));
  }
  return seen;
}

std::optional<Observation> InspectNonfinite(const Build& build, const Tuning&) {
  std::optional<Observation> seen = ObserveFault(build, &ValueProfile::nonfinite);
  if (!seen) return seen;
  const std::map<ValueFault::Kind, double>& kinds =
      build.profile->code->values->nonfinite.per_launch;
  Diagnosis& diagnosis = seen->diagnosis;
  diagnosis.symptom = kinds.size() > 1 || kinds.contains(ValueFault::Kind::kNanOrInfinity)
                          ? Symptom::kNonfinite
                      : kinds.contains(ValueFault::Kind::kNan)      ? Symptom::kNans
                      : kinds.contains(ValueFault::Kind::kInfinity) ? Symptom::kInfinities
                                                                    : Symptom::kZeroDivisors;
  if (kinds.contains(ValueFault::Kind::kInfinity))
    diagnosis.remedies.push_back(Remedy::kKeepInRange);
  diagnosis.remedies.push_back(Remedy::kGuardDomain);
  return seen;
}

std::optional<Observation> InspectFlushed(const Build& build, const Tuning&) {
  std::optional<Observation> seen = ObserveFault(build, &ValueProfile::flushed);
  if (!seen) return seen;
  const Counts& counts = *build.profile->run.counts;
  Diagnosis& diagnosis = seen->diagnosis;
  diagnosis.symptom = Symptom::kFlushedValues;
  diagnosis.remedies = {Remedy::kKeepSubnormals};
  // A value is flushed once, so their number over the run says more than that in a launch.
  if (!counts.sampling && counts.checked_launches >= build.profile->run.times.launches) {
    double all = 0;
    for (const auto& [kind, count] : build.profile->code->values->flushed.per_launch) all += count;
    diagnosis.facts.push_back(SlowFact(
        Metric::kFlushesInAll, std::round(all * counts.checked_launches), Grounds::kExecuted));
  }
  return seen;
}

}  // namespace

const Detector kNonfiniteValuesDetector = {.inspect = InspectNonfinite,
                                           .fault = &ValueProfile::nonfinite};
const Detector kFlushedValuesDetector = {.inspect = InspectFlushed,
                                         .fault = &ValueProfile::flushed};

}  // namespace fpprobe::analyzer

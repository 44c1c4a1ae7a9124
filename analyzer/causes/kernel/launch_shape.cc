// launch-shape: a grid or block size that leaves SMs, lanes or a last wave empty.
#include <algorithm>

#include "analyzer/causes/kernel_facts.h"
#include "analyzer/profile/rates.h"

namespace fpprobe::analyzer {
namespace {

bool SameShape(const KernelChange& change) {
  return change.fast.shape.grid == change.slow.shape.grid &&
         change.fast.shape.block == change.slow.shape.block;
}

Diagnosis DiagnoseShape(const Builds& builds) {
  const auto of = [&](Metric metric, double Residency::*field) {
    return builds.Of(metric, [&](const Build& build) { return (*build.residency).*field; });
  };
  Diagnosis diagnosis{
      Symptom::kLaunchShape,
      {builds.Of(Metric::kGrid, [](const Build& build) { return build.shape.grid; }),
       builds.Of(Metric::kBlock, [](const Build& build) { return build.shape.block; }),
       of(Metric::kBusySms, &Residency::busy_sms),
       of(Metric::kWarpsPerSm, &Residency::warps_per_sm), of(Metric::kWaves, &Residency::waves)},
      {Remedy::kFillGpu}};
  if (LaneFill(builds.slow.shape) < 1) {
    diagnosis.facts.push_back(
        builds.Of(Metric::kLaneFill, [](const Build& build) { return LaneFill(build.shape); }));
  }
  AddIfSeveralShapes(builds, diagnosis.facts);
  return diagnosis;
}

std::optional<Claim> ClaimLaunchShape(const KernelChange& change) {
  const Build& fast = change.fast;
  const Build& slow = change.slow;
  if (SameShape(change) || !fast.residency || !slow.residency) return std::nullopt;
  // As the fast build's kernel would sit, so as to leave out what more registers did. But with
  // fewer, the kernel never sat as badly as that.
  Residency sits = ResidencyOf(fast.profile->kernel(), slow.shape, slow.profile->run.gpu)
                       .value_or(*slow.residency);
  if (slow.residency->warps_per_sm > sits.warps_per_sm) sits = *slow.residency;
  const double lanes = LaneFill(fast.shape) / LaneFill(slow.shape);
  // Of the threads at work on the GPU, averaged over the waves.
  const double threads =
      (fast.shape.Threads() / fast.residency->waves) / (slow.shape.Threads() / sits.waves);
  const double ratio = std::max({threads, fast.residency->busy_sms / sits.busy_sms, lanes});
  Claim claim{.diagnosis = DiagnoseShape(Both(change))};
  if (slow.work != nullptr) {
    if (lanes > 1) {
      claim.spending = slow.work->total.Times(1 - 1 / lanes);
      claim.spending.demand[Resource::kSectors] = 0;
      claim.price_ns = PriceNs(change, claim.spending);
    }
    claim.price_ns += ResidencyPriceNs(change, *fast.residency, sits);
    claim.modelled = true;
  }
  if (const uint32_t khz = slow.profile->run.gpu.sm_clock_khz; khz > 0) {
    double blocks = 0;
    for (const auto& [shape, times] : slow.profile->run.shapes) {
      blocks += shape.Blocks() * times.launches / slow.profile->run.times.launches;
    }
    const double starting_ns = slow.launches * blocks * kBlockStartCycles * 1e6 / khz;
    claim.price_ns = std::max(claim.price_ns, starting_ns - change.fast_ns);
  }
  // Where nothing else is known to have changed, time may grow as the threads at work fall.
  if (slow.work == nullptr || change.SameCode()) claim.bound_ns = change.fast_ns * (ratio - 1);
  if (change.SameCode() && change.tuning.ClearlyMore(ratio, 1)) {
    claim.confidence = Confidence::kHigh;
  }
  return claim;
}

std::optional<Observation> InspectLaunchShape(const Build& build, const Tuning&) {
  const KernelRun& run = build.profile->run;
  if (!build.residency || run.times.median_ns.value_or(0) < worth::kKernelNs) return std::nullopt;
  const double waste = 1 - LaneFill(build.shape) * build.residency->busy_sms / run.gpu.sm_count;
  if (waste < worth::kIdleGpu) return std::nullopt;
  Observation seen{DiagnoseShape({build}), waste};
  seen.diagnosis.facts.push_back(SlowFact(Metric::kSms, run.gpu.sm_count));
  return seen;
}

std::optional<Acquittal> AcquitLaunchShape(const KernelChange& change) {
  if (!SameShape(change)) return std::nullopt;
  return Acquittal{Symptom::kLaunchShape, Acquittal::Reason::kUnchanged};
}

}  // namespace

const Detector kLaunchShapeDetector = {.claim = ClaimLaunchShape,
                                       .inspect = InspectLaunchShape,
                                       .acquit = AcquitLaunchShape,
                                       .needs_code = false};

}  // namespace fpprobe::analyzer

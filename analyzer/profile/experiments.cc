#include "analyzer/profile/experiments.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <utility>

namespace fpprobe::analyzer {
namespace {

// A replay finds other data in the caches than the real launch did.
constexpr double kAlikeFactor = 1.25;
// Two compilations of one kernel differ by this much, however steady each is.
constexpr double kLeastNoise = 0.01;
// The same edit of a kernel that takes microseconds moves it by this much either way.
constexpr double kLeastNoiseNs = 300;
constexpr double kErrorsInNoise = 3;
// A control that is further from the program's code was not compiled as that was.
constexpr double kMostControlChange = 0.1;
constexpr double kLeastCoveredShare = 2.0 / 3;

bool IsFarFrom(double original_ns, double control_ns) {
  return std::abs(control_ns - original_ns) > kMostControlChange * original_ns;
}

struct Weights {
  std::vector<double> of_launch;  // They add up to 1.
  std::optional<double> covered_share;
  double recorded_ns = 0;  // Of a launch.
};

// Each recorded launch goes to the replays that are nearest to it in time.
Weights Weigh(const std::vector<const ReplayedLaunch*>& launches, const KernelRun& run) {
  constexpr double kAsNear = 0.05;
  std::span<const float> recorded = run.ranked_ns;
  // The extremes of many launches stand for none but themselves.
  if (run.times.timed_launches > static_cast<double>(recorded.size()) && recorded.size() > 2) {
    recorded = recorded.subspan(1, recorded.size() - 2);
  }
  Weights weights{
      std::vector<double>(launches.size(), recorded.empty() ? 1.0 / launches.size() : 0)};
  double all_ns = 0;
  double covered_ns = 0;
  for (const double ns : recorded) {
    const auto distance = [&](const ReplayedLaunch* launch) {
      return std::abs(std::log(launch->original.median_ns / ns));
    };
    const ReplayedLaunch* nearest = *std::ranges::min_element(launches, {}, distance);
    const auto is_near = [&](const ReplayedLaunch* launch) {
      return distance(launch) <= distance(nearest) + kAsNear;
    };
    const double part = 1.0 / recorded.size() / std::ranges::count_if(launches, is_near);
    for (size_t i = 0; i < launches.size(); ++i)
      weights.of_launch[i] += is_near(launches[i]) ? part : 0;
    all_ns += ns;
    if (IsAlike(ns, nearest->original.median_ns)) covered_ns += ns;
  }
  if (all_ns == 0) return weights;
  weights.covered_share = covered_ns / all_ns;
  weights.recorded_ns = all_ns / recorded.size();
  return weights;
}

void KeepWorst(const std::optional<OutputDifference>& next,
               std::optional<OutputDifference>& worst) {
  if (!next) return;
  if (!worst || worst->values == 0) {
    worst = next;
    return;
  }
  if (next->changed * worst->values > worst->changed * next->values) {
    worst->values = next->values;
    worst->changed = next->changed;
  }
  using O = OutputDifference;
  for (const auto count : {&O::changed_integers, &O::new_nonfinite, &O::new_zeros}) {
    *worst.*count = std::max(*worst.*count, *next.*count);
  }
  for (const auto error : {&O::max_relative_error, &O::max_absolute_error, &O::max_error_of_peak}) {
    *worst.*error = std::max(*worst.*error, *next.*error);
  }
}

// Relative errors don't tell, since a sum that cancels makes any rounding look large.
bool IsLargeError(const std::optional<OutputDifference>& edited,
                  const std::optional<OutputDifference>& unedited) {
  // The last bit of a bfloat16, the coarsest type that is compared, is at most 0.8% of its value.
  constexpr double kMostRounding = 0.01;
  constexpr double kLeastOverOwn = 2;
  const auto error_of = [](const std::optional<OutputDifference>& outputs) {
    return outputs ? outputs->max_error_of_peak.value_or(0) : 0;
  };
  return error_of(edited) > std::max(kMostRounding, kLeastOverOwn * error_of(unedited));
}

// A variant in each launch that tried it.
struct Tries {
  std::vector<const ReplayedLaunch*> launches;
  std::vector<const ReplayedVariant*> variants;
  std::optional<VariantFault> fault;
};

Experiment Summarise(const KernelEdits& edits, const Tries& tries, const KernelRun& run) {
  Experiment experiment{.edits = edits, .fault = tries.fault};
  if (tries.fault) return experiment;
  const Weights weights = Weigh(tries.launches, run);
  double original_ns = 0;
  double error_ns = 0;
  for (size_t i = 0; i < tries.launches.size(); ++i) {
    const ReplayedLaunch& launch = *tries.launches[i];
    const ReplayedVariant& variant = *tries.variants[i];
    const double weight = weights.of_launch[i];
    original_ns += weight * launch.original.median_ns;
    experiment.base_ns += weight * launch.control.median_ns;
    experiment.edited_ns += weight * variant.median_ns;
    error_ns = std::hypot(error_ns, weight * std::hypot(launch.control.error_ns, variant.error_ns));
    const Experiment::Launch own = {launch.number,
                                    1 - variant.median_ns / launch.control.median_ns};
    if (i == 0 || own.gain < experiment.worst.gain) experiment.worst = own;
    if (i == 0 || own.gain > experiment.best.gain) experiment.best = own;
    experiment.registers = variant.registers;
    experiment.local_bytes = variant.local_bytes;
    KeepWorst(variant.outputs, experiment.outputs);
  }
  experiment.noise = std::max(
      kLeastNoise, std::max(kLeastNoiseNs, kErrorsInNoise * error_ns) / experiment.base_ns);
  experiment.stands_for_run =
      weights.covered_share >= kLeastCoveredShare && !IsFarFrom(original_ns, experiment.base_ns);
  return experiment;
}

// A process's replays also reach those of its tests that launched the kernel in other shapes.
bool HasShapeOf(const KernelRun& run, const ReplayedLaunch& launch) {
  return run.shapes.empty() || std::ranges::any_of(run.shapes, [&](const auto& entry) {
           return entry.first.grid == launch.shape.grid && entry.first.block == launch.shape.block;
         });
}

void DescribeControls(const std::vector<const ReplayedLaunch*>& launches, const KernelRun& run,
                      KernelExperiments& result) {
  const Weights weights = Weigh(launches, run);
  result.covered_share = weights.covered_share;
  std::set<uint64_t> numbers;
  for (size_t i = 0; i < launches.size(); ++i) {
    const ReplayedLaunch& launch = *launches[i];
    numbers.insert(launch.number);
    result.original_ns += weights.of_launch[i] * launch.original.median_ns;
    result.control_ns += weights.of_launch[i] * launch.control.median_ns;
    result.untried_variants = std::max(result.untried_variants, launch.untried_variants);
    KeepWorst(launch.original.outputs, result.own_outputs);
    KeepWorst(launch.control.outputs, result.control_outputs);
  }
  if (weights.covered_share >= kLeastCoveredShare) {
    result.to_recorded = weights.recorded_ns / result.original_ns;
  }
  result.launch_numbers.assign(numbers.begin(), numbers.end());
}

}  // namespace

bool IsAlike(double x_ns, double y_ns) {
  return std::max(x_ns, y_ns) <= kAlikeFactor * std::min(x_ns, y_ns);
}

bool Experiment::LaunchesDisagree() const {
  constexpr double kNotableSpread = 0.1;
  return !fault && best.gain > noise && best.gain - worst.gain > kNotableSpread + 2 * noise;
}

bool Experiment::HarmsOutputs() const {
  return has_large_error || (outputs && outputs->new_nonfinite + outputs->new_zeros > 0);
}

const Experiment* KernelExperiments::Find(const KernelEdits& edits) const {
  const auto found = std::ranges::find(experiments, edits, &Experiment::edits);
  return found == experiments.end() ? nullptr : &*found;
}

bool KernelExperiments::ControlDiffersInTime() const {
  constexpr double kNotableChange = 0.03;
  return std::abs(control_ns - original_ns) > std::max(kLeastNoiseNs, kNotableChange * original_ns);
}

bool KernelExperiments::MissesRecordedTime() const {
  return covered_share && *covered_share < kLeastCoveredShare;
}

KernelExperiments ExperimentsOn(const KernelRun& run) {
  KernelExperiments result;
  if (!run.replays) return result;
  std::vector<const ReplayedLaunch*> timed;
  std::map<KernelEdits, Tries> by_edits;
  for (const ReplayedLaunch& launch : run.replays->launches) {
    // What a crash kept from being timed has not failed itself.
    const auto note_fault = [&, crashed = launch.IsFatal()](const ReplayedVariant& variant) {
      if (!variant.fault || (crashed && variant.fault->is_silent)) return;
      std::optional<VariantFault>& fault = by_edits[variant.edits].fault;
      if (!fault || (variant.fault->fatal && !fault->fatal)) fault = variant.fault;
    };
    note_fault(launch.original);
    note_fault(launch.control);
    const bool counts = !launch.original.fault && !launch.control.fault && HasShapeOf(run, launch);
    if (counts) timed.push_back(&launch);
    for (const ReplayedVariant& variant : launch.variants) {
      note_fault(variant);
      if (variant.fault || !counts) continue;
      Tries& tries = by_edits[variant.edits];
      tries.launches.push_back(&launch);
      tries.variants.push_back(&variant);
    }
  }
  if (!timed.empty()) DescribeControls(timed, run, result);
  for (const auto& [edits, tries] : by_edits) {
    Experiment& experiment = result.experiments.emplace_back(Summarise(edits, tries, run));
    experiment.has_large_error = IsLargeError(experiment.outputs, result.own_outputs);
  }
  std::ranges::stable_sort(result.experiments, std::greater(), [](const Experiment& experiment) {
    return experiment.fault ? -HUGE_VAL : experiment.Gain();
  });
  return result;
}

}  // namespace fpprobe::analyzer

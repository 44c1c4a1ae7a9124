// Time that a process lost, as the detectors in run/ see it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "analyzer/causes/call_sites.h"
#include "analyzer/causes/detector.h"
#include "analyzer/compare/habits.h"
#include "analyzer/compare/ranks.h"

namespace fpprobe::analyzer {

// Some of a kernel's launches.
struct KernelShare {
  size_t entry = 0;  // In Analysis::kernels.
  const KernelProfile* profile = nullptr;
  double launches = 0;
  double ns = 0;
  bool alone = false;  // The other side never ran this kernel.
};

// A process on one side.
struct ProcessView : ScaledRun {
  SiteResolver* sites = nullptr;
  double coldest_jit_ns = 0;
  double steps = 0;
  std::vector<KernelShare> kernels;  // Those in question, longest first.

  double PartNs(Part part) const { return run->PartNs(part); }
  double JudgedNs() const;
  // `ns` as a share of that.
  double ShareOfRun(double ns) const;
  // The sum of `kernels`.
  KernelShare KernelTotal() const;
  // The host's counters for the stretch of the run in which that part lies.
  const HostUsage& UsageAround(Part part) const;
};

using ProcessViews = Witnesses<ProcessView>;

inline Witnesses<Activity> ActivitiesOf(const ProcessViews& views) {
  return {views.slow.activity, views.fast != nullptr ? &views.fast->activity : nullptr};
}

enum class Where : uint8_t {
  kKernel,         // In launches that both sides made.
  kOtherLaunches,  // In launches that have no counterpart.
  kDeviceTransfers,
  kOverlap,  // Kernels that ran side by side now take turns.
  kCopies,
  kCodeLoading,
  kGaps,        // In one of the parts in which the GPU has nothing to do.
  kMoreSteps,   // In steps that take as long as the other side's, and are more.
  kOthersWork,  // In work that one rank does in place of others.
};

// The sides are fast and slow, never a and b, so that swapping them only changes signs.
struct Loss {
  Where where = Where::kGaps;
  Part part = Part::kGpuWork;
  double ns = 0;
  ProcessView fast;
  ProcessView slow;
  Habits habits;                         // What the slow side does more of.
  const Straggler* straggler = nullptr;  // With Where::kOthersWork.
  std::vector<Symptom> told;  // Changes in the use of a framework that have had their share.
  Tuning tuning;

  // By how much a figure of a ProcessView is larger on the slow side.
  template <typename Figure>
  double More(Figure figure) const {
    return figure(slow) - figure(fast);
  }
  template <typename Figure>
  Fact Of(Metric metric, Figure figure, std::string subject = "") const {
    return ProcessViews{slow, &fast}.Of(metric, figure, Grounds::kRecorded, std::move(subject));
  }

  // Of a host counter around the loss. The first is absent unless both sides have it.
  std::optional<double> MoreOf(Counter counter) const;
  Fact Of(Counter counter) const;

  // Whether it lies in one kernel, whose machine code and launch shape are the same on both sides.
  bool InUnchangedKernel() const;
  // How much longer calls of those kinds kept the GPU idle, in this part or in another.
  double MoreExposedNs(std::initializer_list<CallKind> kinds) const;
  double MoreExposedNs(std::initializer_list<CallKind> kinds, Part in) const;
  // The added time in read-backs, where those are made to wait. Otherwise 0: they are copies.
  double MoreAwaitedReadBackNs() const;
  // Of the functions of those kinds, the one in whose `figure` the slow side grew most, if any.
  const ApiFunction* MostGrownFunction(std::initializer_list<CallKind> kinds,
                                       double CallTotals::*figure) const;
  // The longest of each side's kernels.
  void AddKernelFacts(std::vector<Fact>& facts) const;
};

// A finding on a job, which no process shows by itself.
Diagnosis DiagnoseStraggler(const Straggler& straggler);

}  // namespace fpprobe::analyzer

// transfers: more bytes or more copies, pageable memory, or managed memory that migrates.
#include <algorithm>

#include "analyzer/causes/loss.h"

namespace fpprobe::analyzer {
namespace {

TransferTotals HostCopiesIn(const ProcessView& view) { return view.activity.HostCopies(); }

double MigrationNs(const ProcessView& view) { return view.activity.By(Route::kMigration).ns; }

std::vector<Fact> CopyFacts(const ProcessViews& views,
                            TransferTotals (*totals)(const ProcessView&)) {
  const auto of = [&](Metric metric, double TransferTotals::*field) {
    return views.Of(metric, [&](const ProcessView& view) { return totals(view).*field; });
  };
  return {of(Metric::kCopies, &TransferTotals::count),
          of(Metric::kCopiedBytes, &TransferTotals::bytes),
          of(Metric::kCopyTime, &TransferTotals::ns)};
}

Diagnosis DiagnoseMigration(const ProcessViews& views) {
  const auto bytes = [](const ProcessView& view) {
    return view.activity.By(Route::kMigration).bytes;
  };
  return {Symptom::kMigration, {views.Of(Metric::kMigratedBytes, bytes)}, {Remedy::kPrefetch}};
}

// Returns whether they are in Python.
bool AddCopyingCallers(const ProcessViews& views, Diagnosis& diagnosis) {
  using enum Route;
  return views.slow.sites->AddTransferSites(ActivitiesOf(views),
                                            {kToDevice, kToHost, kReadBack, kElsewhere}, diagnosis);
}

Diagnosis DiagnosePageable(const ProcessViews& views) {
  Diagnosis diagnosis{
      Symptom::kPageableCopies, CopyFacts(views, HostCopiesIn), {Remedy::kPinMemory}};
  diagnosis.facts.push_back(views.Of(Metric::kPageableBytes, [](const ProcessView& view) {
    return HostCopiesIn(view).pageable_bytes;
  }));
  return diagnosis;
}

Diagnosis DiagnoseTransfers(const Loss& loss) {
  const ProcessViews views = {loss.slow, &loss.fast};
  if (loss.habits.migrations) return DiagnoseMigration(views);
  const TransferTotals slow = HostCopiesIn(loss.slow);
  const TransferTotals fast = HostCopiesIn(loss.fast);
  Diagnosis diagnosis{Symptom::kSlowerCopies, CopyFacts(views, HostCopiesIn), {Remedy::kCheckBus}};
  if (loss.habits.pageable) {
    diagnosis = DiagnosePageable(views);
  } else if (CopiesMoreBytes(loss.slow.activity, loss.fast.activity) &&
             (loss.tuning.ClearlyMore(slow.bytes, fast.bytes) ||
              !loss.tuning.ClearlyMore(slow.count, fast.count))) {
    diagnosis.symptom = Symptom::kMoreData;
    diagnosis.remedies = {Remedy::kCopyLess};
  } else if (loss.habits.copies) {
    diagnosis.symptom = Symptom::kSmallerCopies;
    diagnosis.remedies = {Remedy::kGatherCopies};
  }
  if (AddCopyingCallers(views, diagnosis)) return diagnosis;
  if (const ApiFunction* function =
          loss.MostGrownFunction({CallKind::kCopy, CallKind::kReadBack}, &CallTotals::calls)) {
    loss.slow.sites->AddSite(ActivitiesOf(views), function->name, Part::kGpuIdle, diagnosis);
  }
  return diagnosis;
}

std::optional<Claim> ClaimGapsAtCopies(const Loss& loss) {
  using enum CallKind;
  const Habits& habits = loss.habits;
  if (!habits.Transfers()) return std::nullopt;
  Claim claim{.diagnosis = DiagnoseTransfers(loss),
              .confidence = Confidence::kHigh,
              .price_ns = habits.waits ? loss.MoreExposedNs({kCopy})
                                       : loss.MoreExposedNs({kCopy, kReadBack})};
  const double more_copies =
      loss.More([](const ProcessView& view) { return HostCopiesIn(view).count; });
  claim.bound_ns = claim.price_ns + loss.tuning.most_restart_ns * std::max(0.0, more_copies);
  if (habits.migrations) claim.bound_ns += loss.tuning.huge_page_factor * loss.More(MigrationNs);
  // A copy that blocks also brings into view what the host used to do beside the GPU.
  if (loss.part == Part::kGpuIdle && !habits.waits) {
    claim.bound_ns += loss.fast.activity.code.HiddenNs() + loss.MoreExposedNs({kLaunch, kWait});
  }
  return claim;
}

std::optional<Claim> ClaimFaultsInKernel(const Loss& loss) {
  const auto migrating_ns = [](const ProcessView& view) {
    return view.kernels[0].profile->run.migrating_ns;
  };
  const double stalled_ns = loss.More(migrating_ns);
  if (stalled_ns <= (loss.habits.migrations ? 0 : loss.tuning.fair_share * loss.ns)) {
    return std::nullopt;
  }
  Claim claim{.diagnosis = DiagnoseMigration({loss.slow, &loss.fast}),
              .confidence = Confidence::kHigh,
              .bound_ns = stalled_ns};
  claim.diagnosis.symptom = Symptom::kKernelFaults;
  claim.diagnosis.facts.push_back(loss.Of(Metric::kMigratingTime, migrating_ns));
  return claim;
}

std::optional<Claim> ClaimTransfers(const Loss& loss) {
  // Where CUPTI records no migrations, major page faults stand in for them.
  if (loss.habits.migrations && loss.slow.activity.By(Route::kMigration).count == 0 &&
      (loss.InUnchangedKernel() || loss.part == Part::kGpuIdle)) {
    const auto faults = [](const ProcessView& view) {
      return view.activity.usage.whole[Counter::kMajorFaults];
    };
    return Claim{
        .diagnosis = {Symptom::kMigration,
                      {loss.Of(Metric::kHostCounter, faults, TitleOf(Counter::kMajorFaults))},
                      {Remedy::kPrefetch}},
        .bound_ns = HUGE_VAL};
  }
  if (loss.where == Where::kGaps) return ClaimGapsAtCopies(loss);
  if (loss.where == Where::kKernel) return ClaimFaultsInKernel(loss);
  if (loss.where == Where::kCopies) {
    const bool changed = loss.habits.Transfers();
    return Claim{.diagnosis = DiagnoseTransfers(loss),
                 .confidence = changed ? Confidence::kHigh : Confidence::kLow,
                 .price_ns = loss.More([](const ProcessView& view) {
                   return HostCopiesIn(view).ns + MigrationNs(view);
                 }) - loss.MoreAwaitedReadBackNs(),
                 .bound_ns = changed ? HUGE_VAL : 0};
  }
  const auto within = [](const ProcessView& view) { return view.activity.DeviceTransfers(); };
  if (loss.where != Where::kDeviceTransfers ||
      (within(loss.slow).bytes <= within(loss.fast).bytes &&
       within(loss.slow).count <= within(loss.fast).count)) {
    return std::nullopt;
  }
  Claim claim{.diagnosis = {Symptom::kDeviceCopies,
                            CopyFacts({loss.slow, &loss.fast}, within),
                            {Remedy::kSwapPointers}},
              .confidence = Confidence::kHigh,
              .price_ns = loss.ns};
  loss.slow.sites->AddTransferSites({loss.slow.activity, &loss.fast.activity},
                                    {Route::kOnDevice, Route::kMemset}, claim.diagnosis);
  return claim;
}

std::optional<Observation> InspectTransfers(const ProcessView& view, const Tuning&) {
  double copies_ns = view.PartNs(Part::kCopies);
  if (view.activity.By(Route::kMigration).bytes > worth::kBytes) {
    for (const KernelRun& kernel : view.run->kernels) copies_ns += kernel.migrating_ns;
    return Observation{DiagnoseMigration({view}), view.ShareOfRun(copies_ns)};
  }
  const TransferTotals copies = HostCopiesIn(view);
  if (copies.pageable_bytes < worth::kBytes ||
      copies.count - view.activity.By(Route::kReadBack).count < worth::kCopies) {
    return std::nullopt;
  }
  Observation seen{DiagnosePageable({view}),
                   view.ShareOfRun(copies_ns * copies.pageable_bytes / copies.bytes)};
  AddCopyingCallers({view}, seen.diagnosis);
  return seen;
}

}  // namespace

const Detector kTransfersDetector = {.claim_run = ClaimTransfers, .inspect_run = InspectTransfers};

}  // namespace fpprobe::analyzer

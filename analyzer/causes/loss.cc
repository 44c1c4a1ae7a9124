#include "analyzer/causes/loss.h"

#include <algorithm>

#include "analyzer/compare/parts.h"

namespace fpprobe::analyzer {

double ProcessView::JudgedNs() const {
  double ns = 0;
  for (const PartKind& kind : PartKinds()) ns += kind.allowance ? PartNs(kind.part) : 0;
  return ns;
}

double ProcessView::ShareOfRun(double ns) const {
  return ns > 0 ? ns / std::max(JudgedNs(), ns) : 0;
}

KernelShare ProcessView::KernelTotal() const {
  KernelShare total;
  for (const KernelShare& kernel : kernels) {
    total.launches += kernel.launches;
    total.ns += kernel.ns;
    total.alone |= kernel.alone;
  }
  return total;
}

const HostUsage& ProcessView::UsageAround(Part part) const {
  if (part == Part::kHost) return activity.usage.before;
  return part == Part::kHostAfter ? activity.usage.after : activity.usage.during;
}

std::optional<double> Loss::MoreOf(Counter counter) const {
  const std::optional<double>& before = fast.UsageAround(part)[counter];
  const std::optional<double>& after = slow.UsageAround(part)[counter];
  return before && after ? std::optional(*after - *before) : std::nullopt;
}

Fact Loss::Of(Counter counter) const {
  return Of(
      IsTime(counter) ? Metric::kHostTime : Metric::kHostCounter,
      [&](const ProcessView& view) { return view.UsageAround(part)[counter]; }, TitleOf(counter));
}

bool Loss::InUnchangedKernel() const {
  if (where != Where::kKernel) return false;
  const KernelProfile& before = *fast.kernels[0].profile;
  const KernelProfile& after = *slow.kernels[0].profile;
  const bool same_module =
      before.run.module_hash != 0 && before.run.module_hash == after.run.module_hash;
  return (before.kernel().code || same_module) &&
         before.kernel().code_hash == after.kernel().code_hash &&
         before.main_shape == after.main_shape && !slow.kernels[0].alone;
}

double Loss::MoreExposedNs(std::initializer_list<CallKind> kinds) const {
  return MoreExposedNs(kinds, part);
}

double Loss::MoreExposedNs(std::initializer_list<CallKind> kinds, Part in) const {
  double sum_ns = 0;
  for (const CallKind kind : kinds) {
    sum_ns += std::max(
        0.0, More([&](const ProcessView& view) { return view.activity.Calls(kind).time.In(in); }));
  }
  return sum_ns;
}

double Loss::MoreAwaitedReadBackNs() const {
  if (!habits.waits) return 0;
  return More([](const ProcessView& view) { return view.activity.By(Route::kReadBack).ns; });
}

const ApiFunction* Loss::MostGrownFunction(std::initializer_list<CallKind> kinds,
                                           double CallTotals::*figure) const {
  const ApiFunction* most = nullptr;
  double growth = 0;
  for (const ApiFunction& function : slow.activity.functions) {
    const double more = function.totals.*figure - CounterpartOf(function, fast.activity).*figure;
    if (more <= growth || std::ranges::count(kinds, function.kind) == 0) continue;
    most = &function;
    growth = more;
  }
  return most;
}

void Loss::AddKernelFacts(std::vector<Fact>& facts) const {
  constexpr size_t kMostListed = 2;
  for (const ProcessView* view : {&slow, &fast}) {
    for (size_t i = 0; i < std::min(view->kernels.size(), kMostListed); ++i) {
      Fact& fact = facts.emplace_back(
          Fact{.metric = Metric::kKernelTime, .subject = view->kernels[i].profile->short_name});
      fact.values[view == &slow ? 1 : 0] = view->kernels[i].ns;
    }
  }
}

}  // namespace fpprobe::analyzer

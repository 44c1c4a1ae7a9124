#include "analyzer/explain/side_cause.h"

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

double Loss::MoreExposedNs(CallKind kind) const {
  return std::max(
      0.0, More([&](const ProcessView& view) { return view.activity.Calls(kind).time.In(part); }));
}

double Loss::MoreAwaitedReadBackNs() const {
  if (!habits.waits) return 0;
  return More([](const ProcessView& view) { return view.activity.By(Route::kReadBack).ns; });
}

}  // namespace fpprobe::analyzer

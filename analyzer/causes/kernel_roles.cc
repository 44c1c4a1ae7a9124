#include "analyzer/causes/kernel_roles.h"

#include <algorithm>
#include <string_view>

#include "analyzer/match/kernel_names.h"

namespace fpprobe::analyzer {
namespace {

double LaunchesInRole(const ProcessView& view, std::string_view role) {
  double launches = 0;
  for (const KernelRun& run : view.run->kernels) {
    if (RoleNamedBy(run.kernel->name) == role) launches += run.times.launches;
  }
  return launches;
}

}  // namespace

std::string RoleOf(const KernelProfile& profile) {
  const std::string_view role = RoleNamedBy(profile.kernel().name);
  return role.empty() ? profile.short_name : std::string(role);
}

bool LostFusedAttention(const Loss& loss) {
  if (loss.where != Where::kOtherLaunches ||
      std::ranges::count(loss.told, Symptom::kUnfusedAttention) > 0) {
    return false;
  }
  const double fused = LaunchesInRole(loss.fast, kFusedAttentionRole);
  const double still_fused = LaunchesInRole(loss.slow, kFusedAttentionRole);
  if (!loss.tuning.MuchMore(fused, still_fused)) return false;
  // A call launches one softmax each way, where it launched a fused kernel and maybe a helper or
  // two.
  const double softmaxes =
      loss.More([](const ProcessView& view) { return LaunchesInRole(view, kSoftmaxRole); });
  return !loss.tuning.FarMore(fused - still_fused, softmaxes);
}

void AddAttentionFacts(const Loss& loss, std::vector<Fact>& facts) {
  for (const std::string_view role : {kFusedAttentionRole, kSoftmaxRole}) {
    const auto launches = [&](const ProcessView& view) { return LaunchesInRole(view, role); };
    facts.push_back(loss.Of(Metric::kLaunches, launches, std::string(role)));
  }
}

}  // namespace fpprobe::analyzer

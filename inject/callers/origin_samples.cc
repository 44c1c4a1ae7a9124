#include "inject/callers/origin_samples.h"

#include <algorithm>
#include <utility>

#include "inject/callers/torch_names.h"

namespace fpprobe::inject {
namespace {

constexpr size_t kMostWaitingSamples = 1024;
constexpr size_t kMostForwardOrigins = 1 << 14;

PythonStack SharedOuterFrames(const PythonStack& a, const PythonStack& b) {
  const auto shared = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(),
                                    [](const PythonFrame& x, const PythonFrame& y) {
                                      return x.function == y.function && x.line == y.line;
                                    });
  PythonStack frames(shared.first.base(), a.end());
  if (shared.first != a.rend() && shared.second != b.rend() &&
      shared.first->function == shared.second->function) {
    frames.insert(frames.begin(), {shared.first->function, std::nullopt});
  }
  return frames;
}

}  // namespace

void OriginSamples::Add(OriginSample sample) {
  const std::lock_guard lock(mutex_);
  added_.push_back(std::move(sample));
}

std::optional<PythonStack> OriginSamples::ForwardStackOf(const Site& site) const {
  if (!site.backward || site.backward->forward.after == 0) return PythonStack{};
  const ForwardLaunches& launches = site.backward->forward;
  const auto after = forward_.find(launches.after);
  if (after == forward_.end()) return std::nullopt;
  const std::string step =
      site.backward->type != nullptr ? BackwardStepOfType(site.backward->type) : "";
  const auto is_its_own = [&](const std::string& name) { return IsBackwardOf(step, name); };
  if (launches.is_next && std::ranges::any_of(after->second.operators, is_its_own)) {
    return after->second.stack;
  }
  // The step was made somewhere between the two.
  const auto before = forward_.find(launches.before);
  if (before == forward_.end()) return std::nullopt;
  return SharedOuterFrames(before->second.stack, after->second.stack);
}

void OriginSamples::Flush(SiteTable& sites, bool all) {
  std::vector<OriginSample> added;
  {
    const std::lock_guard lock(mutex_);
    added.swap(added_);
  }
  std::vector<uintptr_t> addresses;
  for (const OriginSample& sample : added) {
    addresses.insert(addresses.end(), sample.site.native.begin(), sample.site.native.end());
  }
  sites.Learn(addresses);
  if (forward_.size() >= kMostForwardOrigins) forward_.clear();
  for (OriginSample& sample : added) {
    forward_[sample.origin] = {sample.site.python, sites.OperatorsOf(sample.site)};
    waiting_.push_back(std::move(sample));
  }

  const bool may_wait = !all && waiting_.size() < kMostWaitingSamples;
  Column origins, ids;
  std::erase_if(waiting_, [&](const OriginSample& sample) {
    const std::optional<PythonStack> forward = ForwardStackOf(sample.site);
    if (!forward && may_wait) return false;
    origins.Add(sample.origin);
    ids.Add(sites.IdOf(sample.function, sample.site, forward.value_or(PythonStack{})));
    return true;
  });
  if (origins.bytes().empty()) return;
  using F = field::OriginSamples;
  writer_.Add(field::Packet::origin_samples,
              Message<F>().Packed(F::origin_id, origins).Packed(F::site_id, ids));
}

}  // namespace fpprobe::inject

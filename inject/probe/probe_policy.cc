#include "inject/probe/probe_policy.h"

#include <algorithm>

#include "sass/probes/twin.h"

namespace fpprobe::inject {

std::string WhyRuledOut(const KernelFacts& kernel) {
  if (!kernel.wanted) return kLeftOut;
  if (!kernel.architecture) return kModuleUnknown;
  if (!sass::CanMakeTwins(*kernel.architecture)) {
    return "there are no twins for sm_" + std::to_string(*kernel.architecture) +
           "; FPPROBE_MODE=count FPPROBE_COUNTER=ptx gets counts and values";
  }
  if (kernel.name.find("nccl") != std::string::npos) return "NCCL's kernels wait for other GPUs";
  return "";
}

bool ProbePolicy::MayWorkAfterWait(uint64_t waited_ns, uint64_t spent_ns) const {
  constexpr uint64_t kUsualLoadNs = 1'000'000;
  constexpr uint64_t kWaitPerWork = 30;
  return counting_ || (spent_ns + kUsualLoadNs) * kWaitPerWork <= waited_ns;
}

bool ProbePolicy::HasBudget(uint64_t now_ns) const {
  // So that short runs get some.
  constexpr double kAllowanceNs = 500e6;
  const auto elapsed = static_cast<double>(std::max(now_ns, start_ns_) - start_ns_);
  return counting_ || (budget_percent_ > 0 && static_cast<double>(spent_ns_) <=
                                                  kAllowanceNs + elapsed * budget_percent_ / 100);
}

uint64_t ProbePolicy::PatienceNs() const {
  constexpr uint64_t kPatienceNs = 2'000'000;
  // After so many, the program is taken to keep its GPU busy.
  constexpr int kMostVainWaits = 3;
  return counting_ || vain_waits_ >= kMostVainWaits ? 0 : kPatienceNs;
}

size_t ProbePolicy::MostNeighbours() const {
  constexpr size_t kInAutoMode = 32;
  constexpr size_t kInCountMode = 256;
  constexpr uint64_t kFreshNs = 50'000'000;
  if (counting_) return kInCountMode;
  // A program with many modules is made of libraries, and has many moments at which to load.
  return budget_percent_ >= 100 || spent_ns_ < kFreshNs ? kInAutoMode : 0;
}

void ProbePolicy::NoteWaitForIdle(uint64_t took_ns, bool came) {
  spent_ns_ += took_ns;
  vain_waits_ = came ? 0 : vain_waits_ + 1;
}

void ProbePolicy::NoteTidying(uint64_t now_ns, uint64_t took_ns) {
  constexpr uint64_t kTidyPeriodNs = 100'000'000;
  constexpr uint64_t kRunTimePerTidyTime = 10;
  next_tidy_ns_ = now_ns + std::max(kTidyPeriodNs, kRunTimePerTidyTime * took_ns);
}

}  // namespace fpprobe::inject

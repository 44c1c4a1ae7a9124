#include "analyzer/load/loop_meter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/load/order_statistics.h"

namespace fpprobe::analyzer {
namespace {

// An interrupt spoils a sample. A thread that shares its core is slowed by less than this.
constexpr double kMostCrowding = 2;

// Of the samples within the time, or else of the one before it and the one after.
std::optional<CpuPace> PaceDuring(std::span<const PaceSample> samples, int64_t start_ns,
                                  int64_t end_ns) {
  auto first = std::ranges::lower_bound(samples, start_ns, {}, &PaceSample::time_ns);
  auto end = std::ranges::lower_bound(samples, end_ns, {}, &PaceSample::time_ns);
  if (first == end) {
    first -= first != samples.begin() ? 1 : 0;
    end += end != samples.end() ? 1 : 0;
  }
  std::vector<double> chains_ns;
  for (const PaceSample& sample : std::span(first, end)) chains_ns.push_back(sample.chain_ns);
  if (chains_ns.empty()) return std::nullopt;
  // The lower of two middle values, as interrupts only add.
  std::ranges::sort(chains_ns);
  const double chain_ns = chains_ns[(chains_ns.size() - 1) / 2];
  CpuPace pace{.clock = std::log(chain_ns)};
  for (const PaceSample& sample : std::span(first, end)) {
    pace.crowding += std::log(std::min(sample.wide_ns / chain_ns, kMostCrowding)) /
                     static_cast<double>(chains_ns.size());
  }
  return pace;
}

// The first stretches, for as long as they are clearly slower than the usual one.
size_t CountWarmUp(const std::vector<Stretch>& stretches) {
  constexpr double kClearlySlower = 1.15;
  constexpr size_t kStretchesOverWarmUp = 3;
  std::vector<double> step_ns;
  step_ns.reserve(stretches.size());
  for (const Stretch& stretch : stretches) step_ns.push_back(stretch.all_ns / stretch.steps);
  const double limit_ns = kClearlySlower * Median(step_ns).value_or(0);
  size_t count = 0;
  while (count < stretches.size() / kStretchesOverWarmUp && step_ns[count] > limit_ns) ++count;
  return count;
}

}  // namespace

LoopMeter::LoopMeter(std::optional<StepPlan> plan) : plan_(std::move(plan)) {
  if (plan_) due_ns_ = plan_->marks.front().time_ns;
}

void LoopMeter::Read(TimeSplit& split, double copied_bytes) {
  readings_.push_back({split.PartNs(), copied_bytes, split.IdleSoFar()});
  const std::vector<StepMark>& marks = plan_->marks;
  due_ns_ = readings_.size() < marks.size() ? marks[readings_.size()].time_ns : kNever;
  split.KeepPauses(IsInLoop());
}

void LoopMeter::NoteCopy(const Event& copy) {
  constexpr uint64_t kLargeBytes = 64 << 10;
  constexpr size_t kMostKinds = 256;
  const std::tuple kind(copy.subject, copy.bytes(), copy.pageable);
  if (copy.bytes() < kLargeBytes || (copies_.size() == kMostKinds && !copies_.contains(kind)))
    return;
  Copies& alike = copies_[kind];
  const auto ns = static_cast<double>(copy.time.duration_ns);
  ++alike.count;
  alike.total_ns += ns;
  alike.least_ns = {std::min(alike.least_ns[0], ns),
                    std::clamp(ns, alike.least_ns[0], alike.least_ns[1])};
}

double LoopMeter::BestCopyShare() const {
  double best_ns = 0;
  double total_ns = 0;
  for (const auto& [kind, alike] : copies_) {
    // The very quickest may have found its data in a cache.
    best_ns += std::min(alike.count * alike.least_ns[1], alike.total_ns);
    total_ns += alike.total_ns;
  }
  return best_ns > 0 ? best_ns / total_ns : 1;
}

double LoopMeter::StepsOverMeasured() const {
  return plan_->steps / static_cast<double>(plan_->marks.back().step - plan_->marks.front().step);
}

Stretch LoopMeter::StretchAt(size_t index, std::span<const PaceSample> pace) const {
  const StepMark& from = plan_->marks[index];
  const StepMark& to = plan_->marks[index + 1];
  const auto in = [&](Part part) {
    const auto place = static_cast<size_t>(part);
    return readings_[index + 1].part_ns[place] - readings_[index].part_ns[place];
  };
  Stretch stretch{.steps = static_cast<double>(to.step - from.step),
                  .work_ns = in(Part::kGpuWork),
                  .copies_ns = in(Part::kCopies),
                  .idle_ns = in(Part::kGpuIdle),
                  .copied_bytes = readings_[index + 1].copied_bytes - readings_[index].copied_bytes,
                  .pace = PaceDuring(pace, from.time_ns, to.time_ns)};
  stretch.all_ns = stretch.work_ns + stretch.copies_ns + stretch.idle_ns + in(Part::kFilteredOut) +
                   in(Part::kCodeLoading) + in(Part::kWarmUp);
  return stretch;
}

std::optional<Loop> LoopMeter::Finish(TimeSplit& split, std::span<const PaceSample> pace) const {
  if (!plan_ || readings_.size() != plan_->marks.size()) return std::nullopt;
  Loop loop{.steps = plan_->steps, .best_copy_share = BestCopyShare()};
  for (size_t i = 0; i + 1 < readings_.size(); ++i) loop.stretches.push_back(StretchAt(i, pace));
  const size_t warm_up = CountWarmUp(loop.stretches);
  Stretch early;
  for (const Stretch& stretch : std::span(loop.stretches).first(warm_up)) {
    early.steps += stretch.steps;
    early.idle_ns += stretch.idle_ns;
  }
  loop.stretches.erase(loop.stretches.begin(),
                       loop.stretches.begin() + static_cast<ptrdiff_t>(warm_up));
  if (loop.Total(&Stretch::all_ns) <= 0) return std::nullopt;
  const double usual_ns = loop.Total(&Stretch::idle_ns) * early.steps / loop.steps;
  if (early.idle_ns > usual_ns) {
    split.CountAsWarmUp(readings_.front().idle, readings_[warm_up].idle,
                        1 - usual_ns / early.idle_ns);
  }
  return loop;
}

}  // namespace fpprobe::analyzer

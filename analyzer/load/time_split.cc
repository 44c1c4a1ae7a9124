#include "analyzer/load/time_split.h"

#include <cmath>
#include <functional>
#include <limits>

namespace fpprobe::analyzer {
namespace {

// A gap is a pause, and no part of the loop's pace, if it is far longer than all but a few of the
// gaps before the same kernel: a library is set up, garbage is collected, the thread is preempted.
constexpr size_t kMostPausesAKey = 3;
constexpr double kPauseOverUsualGap = 4;
constexpr double kShortestPauseNs = 1e6;

}  // namespace

void TimeSplit::KeepCallOpen() {
  if (window_ == windows_.size()) return;
  std::erase_if(earlier_calls_, [&](const OpenCall& call) { return call.end_ns <= now_ns_; });
  earlier_calls_.push_back(call_);
  plain_from_ns_ = std::max(plain_from_ns_, call_.end_ns);
}

void TimeSplit::CloseNotableGap(size_t key, bool is_kernel) {
  if (key >= keys_.size()) keys_.resize(key + 1);
  const bool is_first = !std::exchange(keys_[key].seen, true);
  if (is_first && is_kernel) CountLaunchingAsLoading();
  if (!std::exchange(seen_work_, true)) {
    CloseGap(Part::kHost);
  } else if (is_first || !seen_kernel_) {
    CloseGap(Part::kWarmUp);
  } else {
    RememberGap(keys_[key]);
    CloseGap(Part::kGpuIdle);
  }
  seen_kernel_ |= is_kernel;
}

void TimeSplit::Finish() {
  AdvanceStepByStep(std::numeric_limits<int64_t>::max());
  CloseGap(seen_work_ ? Part::kHostAfter : Part::kHost);
  SetPausesApart();
}

// A kernel is loaded by its first launch. Only with probes does the recorder mark that as a span.
void TimeSplit::CountLaunchingAsLoading() {
  List(call_.row);
  for (const size_t index : gap_rows_) {
    Row& row = rows_[index];
    if (row.kind != CallKind::kLaunch) continue;
    row.ns[static_cast<size_t>(Part::kCodeLoading)] += std::exchange(row.gap_ns, 0);
  }
}

void TimeSplit::RememberGap(Key& key) {
  // A gap this short neither is a pause nor keeps another from being one.
  constexpr auto kNegligibleNs = static_cast<int64_t>(kShortestPauseNs / kPauseOverUsualGap);
  key.unremarkable_ns = std::max(key.unremarkable_ns, kNegligibleNs);
  if (gap_ns_ <= key.unremarkable_ns) return;
  if (keeps_pauses_) {
    key.in_loop_ns = gap_ns_;
    return;
  }
  List(0);
  List(call_.row);
  Gap gap{gap_ns_};
  for (const size_t row : gap_rows_) gap.ns_by_row.emplace_back(row, rows_[row].gap_ns);
  std::vector<Gap>& longest = key.longest;
  const auto place = std::ranges::upper_bound(longest, gap.ns, std::greater(), &Gap::ns);
  longest.insert(place, std::move(gap));
  if (longest.size() > kMostPausesAKey + 1) longest.pop_back();
  if (longest.size() > kMostPausesAKey) key.unremarkable_ns = longest.back().ns;
}

void TimeSplit::SetPausesApart() {
  for (const Key& key : keys_) {
    const int64_t usual_ns =
        std::max(key.in_loop_ns, key.longest.size() > kMostPausesAKey ? key.longest.back().ns : 0);
    for (const Gap& gap : key.longest) {
      if (gap.ns <= std::max(kShortestPauseNs, kPauseOverUsualGap * usual_ns)) break;
      for (const auto& [row, ns] : gap.ns_by_row) MoveToWarmUp(row, ns);
    }
  }
}

TimeSplit::IdleByRow TimeSplit::IdleSoFar() const {
  IdleByRow idle;
  idle.reserve(rows_.size());
  for (const Row& row : rows_) idle.push_back(row.ns[static_cast<size_t>(Part::kGpuIdle)]);
  return idle;
}

void TimeSplit::CountAsWarmUp(const IdleByRow& from, const IdleByRow& to, double share) {
  for (size_t row = 0; row < to.size(); ++row) {
    const int64_t between_ns = to[row] - (row < from.size() ? from[row] : 0);
    MoveToWarmUp(row, std::llround(share * static_cast<double>(between_ns)));
  }
}

void TimeSplit::MoveToWarmUp(size_t row, int64_t ns) {
  rows_[row].ns[static_cast<size_t>(Part::kGpuIdle)] -= ns;
  rows_[row].ns[static_cast<size_t>(Part::kWarmUp)] += ns;
}

void TimeSplit::AdvanceStepByStep(int64_t time_ns) {
  while (now_ns_ < time_ns && window_ < windows_.size()) {
    const Interval& window = windows_[window_];
    if (now_ns_ >= window.end_ns()) {
      ++window_;
      continue;
    }
    if (now_ns_ < window.start_ns) {
      now_ns_ = std::min(window.start_ns, time_ns);
      continue;
    }
    plain_until_ns_ = window.end_ns();
    // A step lasts as long as the foremost part and the foremost call do.
    int64_t until_ns = std::min(time_ns, window.end_ns());
    size_t part = 0;
    while (part < covered_until_ns_.size() && covered_until_ns_[part] <= now_ns_) ++part;
    const bool in_gap = part == covered_until_ns_.size();
    if (!in_gap) until_ns = std::min(until_ns, covered_until_ns_[part]);
    OpenCall foremost = {0, until_ns};
    const auto consider = [&](const OpenCall& call) {
      if (call.end_ns <= now_ns_) return;
      if (foremost.row == 0 || rows_[call.row].kind < rows_[foremost.row].kind) foremost = call;
    };
    std::ranges::for_each(earlier_calls_, consider);
    consider(call_);
    until_ns = std::min(until_ns, foremost.end_ns);

    const int64_t ns = until_ns - std::exchange(now_ns_, until_ns);
    if (in_gap) {
      List(foremost.row);
      rows_[foremost.row].gap_ns += ns;
      gap_ns_ += ns;
    } else {
      rows_[foremost.row].ns[part] += ns;
    }
  }
}

HostTime TimeSplit::TimeOfRow(size_t row) const {
  HostTime time;
  std::ranges::copy(rows_[row].ns, time.ns.begin());
  return time;
}

std::array<double, kPartCount> TimeSplit::PartNs() const {
  HostTime sum;
  for (size_t row = 0; row < rows_.size(); ++row) sum.Add(TimeOfRow(row));
  return sum.ns;
}

}  // namespace fpprobe::analyzer

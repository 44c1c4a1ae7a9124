// Gives each moment of a process to one part, and notes what the host was doing in it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "analyzer/model/activity.h"

namespace fpprobe::analyzer {

// Everything must be told in order of its start. What happens for every launch is inline.
class TimeSplit {
 public:
  // `windows` are the times to account for: in order and disjoint.
  explicit TimeSplit(std::vector<Interval> windows) : windows_(std::move(windows)) {}

  // `part` is one of those before Part::kHost.
  void Cover(Part part, const Interval& time) {
    AdvanceTo(time.start_ns);
    int64_t& until_ns = covered_until_ns_[static_cast<size_t>(part)];
    until_ns = std::max(until_ns, time.end_ns());
    if (part != Part::kGpuWork) plain_from_ns_ = std::max(plain_from_ns_, until_ns);
  }

  // Each gets the next slot, from 0.
  void AddFunction(CallKind kind) { rows_.push_back({.kind = kind}); }
  void Call(size_t slot, const Interval& time) {
    AdvanceTo(time.start_ns);
    if (call_.end_ns > now_ns_) [[unlikely]]
      KeepCallOpen();
    if (call_.row != slot + 1) List(call_.row);
    call_ = {slot + 1, time.end_ns()};
  }

  // Ends the present gap, if there is one. Gaps before work with the same `key` are alike. Keys are
  // small numbers.
  void BeginGpuWork(int64_t start_ns, size_t key, bool is_kernel) {
    AdvanceTo(start_ns);
    if (key < keys_.size() && gap_ns_ <= keys_[key].unremarkable_ns) [[likely]] {
      CloseGap(Part::kGpuIdle);
    } else {
      CloseNotableGap(key, is_kernel);
    }
  }

  // Within the program's loop a long gap is part of its pace, and no warm-up.
  void KeepPauses(bool keep) { keeps_pauses_ = keep; }

  void Finish();

  using IdleByRow = std::vector<int64_t>;
  IdleByRow IdleSoFar() const;
  // Moves that share of the idle time between two readings.
  void CountAsWarmUp(const IdleByRow& from, const IdleByRow& to, double share);

  std::array<double, kPartCount> PartNs() const;
  HostTime CodeTime() const { return TimeOfRow(0); }
  HostTime CallTime(size_t slot) const { return TimeOfRow(slot + 1); }

 private:
  // Row 0 is for the program's own code, and the others are for slots.
  struct Row {
    std::array<int64_t, kPartCount> ns = {};
    int64_t gap_ns = 0;  // Which part a gap belongs to is known only at its end.
    CallKind kind = CallKind::kOther;
    bool listed = false;
  };

  struct OpenCall {
    size_t row = 0;
    int64_t end_ns = 0;
  };

  struct Gap {
    int64_t ns = 0;
    std::vector<std::pair<size_t, int64_t>> ns_by_row;
  };

  struct Key {
    int64_t unremarkable_ns = -1;  // A gap of up to this length is not among the longest.
    int64_t in_loop_ns = 0;        // The last gap of note within the loop.
    bool seen = false;
    std::vector<Gap> longest;  // A few, longest first.
  };

  void AdvanceTo(int64_t time_ns) {
    if (now_ns_ < plain_from_ns_ || time_ns > plain_until_ns_) [[unlikely]] {
      return AdvanceStepByStep(time_ns);
    }
    // The GPU's work and the call, if either goes on, take up the start of the stretch.
    constexpr auto kWork = static_cast<size_t>(Part::kGpuWork);
    const int64_t ns = time_ns - now_ns_;
    if (ns <= 0) return;
    const int64_t work_ns = std::min(std::max<int64_t>(covered_until_ns_[kWork] - now_ns_, 0), ns);
    const int64_t call_ns = std::min(std::max<int64_t>(call_.end_ns - now_ns_, 0), ns);
    const int64_t both_ns = std::min(work_ns, call_ns);
    Row& code = rows_[0];
    Row& call = rows_[call_.row];
    call.ns[kWork] += both_ns;
    call.gap_ns += call_ns - both_ns;
    code.ns[kWork] += work_ns - both_ns;
    code.gap_ns += ns - work_ns - (call_ns - both_ns);
    gap_ns_ += ns - work_ns;
    now_ns_ = time_ns;
  }

  void CloseGap(Part part) {
    const auto close = [part](Row& row) {
      row.ns[static_cast<size_t>(part)] += std::exchange(row.gap_ns, 0);
    };
    close(rows_[0]);
    close(rows_[call_.row]);
    for (const size_t row : gap_rows_) {
      close(rows_[row]);
      rows_[row].listed = false;
    }
    gap_rows_.clear();
    gap_ns_ = 0;
  }

  void List(size_t row) {
    if (!std::exchange(rows_[row].listed, true)) gap_rows_.push_back(row);
  }

  void AdvanceStepByStep(int64_t time_ns);
  void KeepCallOpen();
  void CloseNotableGap(size_t key, bool is_kernel);
  void CountLaunchingAsLoading();
  void RememberGap(Key& key);
  void SetPausesApart();
  void MoveToWarmUp(size_t row, int64_t ns);
  HostTime TimeOfRow(size_t row) const;

  std::vector<Interval> windows_;
  size_t window_ = 0;
  int64_t now_ns_ = 0;
  // Between these there is one window, no part but GPU work, and no call but the latest.
  int64_t plain_from_ns_ = 0;
  int64_t plain_until_ns_ = 0;
  std::array<int64_t, static_cast<size_t>(Part::kHost)> covered_until_ns_ = {};
  OpenCall call_;                        // The latest.
  std::vector<OpenCall> earlier_calls_;  // Of other threads.

  std::vector<Row> rows_ = std::vector<Row>(1);
  int64_t gap_ns_ = 0;
  std::vector<size_t>
      gap_rows_;  // With row 0 and the latest call's, all that have time in the gap.
  bool keeps_pauses_ = false;
  bool seen_work_ = false;
  bool seen_kernel_ = false;
  std::vector<Key> keys_;
};

}  // namespace fpprobe::analyzer

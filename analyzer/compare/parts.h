// The parts of a process's time, and what is expected of their noise where nothing measures it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "analyzer/compare/difference.h"
#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

// How far one time can differ between two runs of one build.
struct Allowance {
  double share = 0;  // Of the shorter time.
  double per_event_ns = 0;
  double fixed_ns = 0;
  double usual_share = 0;  // The margin: see Noise.

  Noise For(double ns, double events) const {
    return {share * ns + per_event_ns * events + fixed_ns, usual_share * ns};
  }
};

// A launch's two timestamps come in steps of 32 ns.
inline constexpr Allowance kGpuWorkAllowance{0.03, 40, 3000, 0.0125};

struct PartKind {
  Part part;
  const char* id;
  const char* title;
  std::optional<Allowance> allowance;  // Absent for a part that is never judged.
};

// In the order in which reports list them.
std::span<const PartKind> PartKinds();

enum class Outcome : uint8_t {
  kSame,
  kUnsettled,  // Its noise could hide a change that matters.
  kChanged,
};

struct PartTimes {
  Difference difference;
  bool judged = false;
  // It grows with the program's steps. The others are start-up, set-up and the end.
  bool steady = false;
  bool unsettled = false;
  // It changed, but against the steady parts, and so is no part of the verdict.
  bool set_apart = false;

  bool Changed() const { return judged && difference.Changed(); }
  bool Counts() const { return Changed() && !set_apart; }
  Outcome Judge() const {
    if (Changed()) return Outcome::kChanged;
    return judged && unsettled ? Outcome::kUnsettled : Outcome::kSame;
  }
};

// The step that both sides repeat.
struct Step {
  Sides<double> ns = {};  // As measured, after warm-up and without fpprobe's own time.
  Sides<double> count = {};
  double machine_ns = 0;  // See Difference.

  double LoopNs(size_t side) const { return ns[side] * count[side]; }
  // At equal speeds of the CPU and the bus.
  Sides<double> EvenNs() const { return {ns[0] + machine_ns / 2, ns[1] - machine_ns / 2}; }
};

class Parts {
 public:
  PartTimes& operator[](Part part) { return parts_[static_cast<size_t>(part)]; }
  const PartTimes& operator[](Part part) const { return parts_[static_cast<size_t>(part)]; }

  // GPU work is then the sum over the launches that both sides made, with no regard to overlap.
  bool shared_launches_only = false;
  // The parts in the loop are then scaled to the launches that both sides made.
  bool fixed_time = false;
  // On either side. Gaps are then neither idle time nor the host's.
  bool has_unreported_work = false;
  bool outlasted_estimates = false;  // That is why. See Run.
  Sides<double> wall_ns = {};
  std::optional<Step> step;  // Of several processes, that of the longest loop.

  double WallNs(size_t side) const { return wall_ns[side]; }
  bool MayHoldUnreportedWork(Part part) const {
    return has_unreported_work && IsGapAfterWork(part);
  }
  const char* TitleOf(Part part) const;
  // Of processes that count one after another. A part is judged only if it was in each.
  static Parts Sum(std::span<const Parts* const> processes);

 private:
  std::array<PartTimes, kPartCount> parts_;
};

}  // namespace fpprobe::analyzer

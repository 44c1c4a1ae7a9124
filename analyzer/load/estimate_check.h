// An untraced launch may have taken far longer than its estimate, and that time would pass for idle
// time. It shows as a host that waits for the GPU while the estimates leave the GPU nothing to do.
#pragma once

#include <algorithm>

namespace fpprobe::analyzer {

class EstimateCheck {
 public:
  // How long the host has been in calls that the GPU can hold up, while the GPU seemed idle.
  struct Waiting {
    double in_loop_ns = 0;
    double all_ns = 0;  // Also before a kernel's first launch, and after the last.
  };

  bool untraced() const { return untraced_; }
  void CountLaunch() { ++launches_; }
  // Between a traced launch and an untraced one, either way round, and at the end.
  void Turn(const Waiting& now) {
    // The host's speed varies, and the end of a wait takes some time to reach it.
    constexpr double kSlack = 1.5;
    constexpr double kSlackNs = 100e3;
    if (untraced_) {
      const double usual_ns = launches_ * traced_waiting_ns_ / std::max(traced_launches_, 1.0);
      excess_ns_ += std::max(0.0, now.all_ns - then_.all_ns - kSlack * usual_ns - kSlackNs);
    } else {
      traced_waiting_ns_ += now.in_loop_ns - then_.in_loop_ns;
      traced_launches_ += launches_;
    }
    untraced_ = !untraced_;
    launches_ = 0;
    then_ = now;
  }

  // `working_ns` is the time from the first GPU work to the last.
  bool Fails(double working_ns) const {
    // A thread that loses its core within a call seems to wait, too.
    constexpr double kNotableShare = 0.03;
    constexpr double kNotableNs = 10e6;
    return excess_ns_ > kNotableShare * working_ns + kNotableNs;
  }

 private:
  bool untraced_ = false;
  double launches_ = 0;  // Since the last turn.
  Waiting then_;
  double traced_launches_ = 0;
  double traced_waiting_ns_ = 0;
  double excess_ns_ = 0;
};

}  // namespace fpprobe::analyzer

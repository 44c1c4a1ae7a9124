// The step that a program repeats. Its size doesn't grow with the number of steps.
#pragma once

#include <optional>
#include <vector>

namespace fpprobe::analyzer {

// How slowly the CPU ran, as logarithms: a difference of 0.1 is about 10%.
struct CpuPace {
  double clock = 0;     // The time of a cycle.
  double crowding = 0;  // How much further code slows that needs the whole core.
};

// Consecutive steps. Every figure is their sum, and none has fpprobe's own time in it.
struct Stretch {
  double steps = 0;
  double all_ns = 0;
  double work_ns = 0;
  double copies_ns = 0;
  double idle_ns = 0;
  double copied_bytes = 0;  // To and from the host.
  std::optional<CpuPace> pace;
};

struct Loop {
  double steps = 0;
  std::vector<Stretch> stretches;  // The steady ones: in order, after warm-up, and never none.
  // What its large copies would have taken, had each been as quick as the best of its kind, over
  // what they did take. Other traffic on the bus only ever slows a copy.
  double best_copy_share = 1;

  // What all the steps take at the steady rate.
  double Total(double Stretch::*figure) const {
    double sum = 0;
    double steady_steps = 0;
    for (const Stretch& stretch : stretches) {
      sum += stretch.*figure;
      steady_steps += stretch.steps;
    }
    return sum * steps / steady_steps;
  }
};

}  // namespace fpprobe::analyzer

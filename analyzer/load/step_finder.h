// Finds the step that a program repeats, from the sequence of its launches alone.
//
// Something that comes round once a step marks the steps off: a kernel, one of its shapes, or the
// launch of a graph. The best such *anchor* comes at even distances, for a long time, and has many
// others come round with it. That tells a model's step from its layers and from an autotuner.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

namespace fpprobe::analyzer {

struct StepMark {
  uint64_t step = 0;    // How often the anchor had come before.
  uint64_t launch = 0;  // How many launches of any kind had.
  int64_t time_ns = 0;
};

struct StepPlan {
  double steps = 0;
  std::vector<StepMark> marks;  // The ends of up to 64 stretches of steps, in order.
};

// Keeps a few marks at even distances, however many times it comes.
class Anchor {
 public:
  void Come(uint64_t launch, int64_t time_ns) {
    last_ = {count_, launch, time_ns};
    if ((count_++ & stride_mask_) == 0) [[unlikely]]
      KeepLast();
  }

  uint64_t count() const { return count_; }
  // These need it to have come.
  uint64_t first_launch() const { return marks_.front().launch; }
  uint64_t last_launch() const { return last_.launch; }
  std::vector<StepMark> Marks() const;

 private:
  void KeepLast();

  uint64_t count_ = 0;
  uint64_t stride_mask_ = 0;
  StepMark last_;
  std::vector<StepMark> marks_;
};

// Absent if no step is repeated at least five times.
std::optional<StepPlan> FindSteps(const std::deque<Anchor>& anchors);

}  // namespace fpprobe::analyzer

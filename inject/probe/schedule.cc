#include "inject/probe/schedule.h"

namespace fpprobe::inject {
namespace {

constexpr uint64_t kLaunchesBeforeAnyShape = 4;

// Never 0.
uint64_t HashShape(const LaunchShape& shape) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = shape.dynamic_shared_bytes;
  for (size_t axis = 0; axis < 3; ++axis) {
    hash = (hash * kOddMultiplier + shape.grid[axis]) * kOddMultiplier + shape.block[axis];
  }
  return hash * kOddMultiplier << 1 | 1;
}

}  // namespace

Schedule::Turn Schedule::Next(const LaunchShape& shape, uint64_t timing_window) {
  Turn turn{.number = ++launches_};
  if (timing_window != window_.load(std::memory_order_relaxed)) {
    window_ = timing_window;
    launches_before_window_ = turn.number - 1;
  }
  turn.host_is_timing = IsSpared(timing_window);
  turn.due = turn.number >= next_due_.load(std::memory_order_relaxed);

  const uint64_t hash = HashShape(shape);
  for (; turn.shape_slot < kShapes; ++turn.shape_slot) {
    const uint64_t known = shape_hashes_[turn.shape_slot].load(std::memory_order_relaxed);
    if (known == hash) {
      turn.due |= (probed_shapes_.load(std::memory_order_relaxed) >> turn.shape_slot & 1) == 0;
      break;
    }
    if (known == 0) {
      shape_hashes_[turn.shape_slot] = hash;
      // A kernel whose shapes never repeat would otherwise go without.
      turn.due = turn.number >= kLaunchesBeforeAnyShape && probes_ == 0;
      break;
    }
  }
  return turn;
}

void Schedule::MarkProbed(const Turn& turn) {
  constexpr uint64_t kGrowth = 4;
  ++probes_;
  probed_shapes_ |= uint64_t{1} << turn.shape_slot;
  uint64_t due = next_due_;
  while (due <= turn.number) due *= kGrowth;
  next_due_ = due;
}

bool Schedule::IsSpared(uint64_t timing_window) const {
  return timing_window != 0 && (timing_window != window_ ||
                                launches_ - launches_before_window_ <= kLaunchesSparedInWindow);
}

}  // namespace fpprobe::inject

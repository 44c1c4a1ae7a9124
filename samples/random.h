#ifndef FPPROBE_SAMPLES_RANDOM_H_
#define FPPROBE_SAMPLES_RANDOM_H_

#include <cstdint>
#include <vector>

namespace sample {

// A linear congruential generator. The standard library's distributions differ between
// implementations, and the samples' inputs must not.
class Random {
 public:
  static constexpr int kBits = 24;

  // Returns kBits random bits.
  uint32_t Next() {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return static_cast<uint32_t>(state_ >> (64 - kBits));
  }

  std::vector<float> Uniform(size_t count, float low, float high) {
    std::vector<float> values(count);
    for (float& value : values) {
      value = low + (high - low) * static_cast<float>(Next()) / (1 << kBits);
    }
    return values;
  }

 private:
  uint64_t state_ = 1;
};

}  // namespace sample

#endif  // FPPROBE_SAMPLES_RANDOM_H_

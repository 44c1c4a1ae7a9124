// The model that the branchless and host-only samples share: a material that warms by one law when
// solid and by another when molten.

#ifndef FPPROBE_SAMPLES_MATERIAL_H_
#define FPPROBE_SAMPLES_MATERIAL_H_

#ifdef __CUDACC__
#define SAMPLE_FUNCTION __device__ inline
#else
#define SAMPLE_FUNCTION inline
#endif

namespace sample {

constexpr int kSubsteps = 12;

// Both laws keep a temperature within [0, 1].
SAMPLE_FUNCTION float WarmSolid(float temperature) {
  for (int i = 0; i < kSubsteps; ++i) {
    temperature = 1e-6f + temperature * (0.999998f - 1e-6f * temperature);
  }
  return temperature;
}

SAMPLE_FUNCTION float WarmLiquid(float temperature) {
  for (int i = 0; i < kSubsteps; ++i) temperature += 2e-6f * (1.0f - temperature * temperature);
  return temperature;
}

// `molten` is 0 or 1. With BRANCHLESS, both laws are computed and one is weighted by zero.
SAMPLE_FUNCTION float Warm(float temperature, float molten) {
#ifdef BRANCHLESS
  return molten * WarmLiquid(temperature) + (1.0f - molten) * WarmSolid(temperature);
#else
  return molten != 0.0f ? WarmLiquid(temperature) : WarmSolid(temperature);
#endif
}

}  // namespace sample

#endif  // FPPROBE_SAMPLES_MATERIAL_H_

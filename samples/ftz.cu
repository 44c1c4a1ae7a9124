// Automatic gain control on channels that have gone silent. Each channel's power estimate decays,
// turns subnormal in the third launch, and stays there, since rounding keeps it from reaching zero.
// Build a has -ftz=true and sees silence. Build b feeds subnormals to a square root and a division.

#include "samples/harness.h"

constexpr int kChannels = 1 << 18;
constexpr int kSamplesPerLaunch = 3072;
constexpr int kThreads = 256;
constexpr int kLaunches = 16;

__global__ void ControlGain(float* powers, float* mean_gains, float release, int samples) {
  const int channel = blockIdx.x * blockDim.x + threadIdx.x;
  float power = powers[channel];
  float gains = 0.0f;
#pragma unroll 4
  for (int i = 0; i < samples; ++i) {
    power *= release;
    // A silent channel gets a gain of 1.
    const float level = power > 0.0f ? power : 1.0f;
    gains += sqrtf(level) / level;
  }
  powers[channel] = power;
  mean_gains[channel] += gains * (1.0f / kSamplesPerLaunch);
}

int main(int argc, char** argv) {
  constexpr float kRelease = 0.99f;
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> powers(harness.Inputs(kChannels, 0.5f, 1.0f));
  const sample::DeviceArray<float> mean_gains(kChannels);
  for (int launch = 0; launch < kLaunches; ++launch) {
    harness.Launch("ControlGain", ControlGain, kChannels / kThreads, kThreads, powers.data(),
                   mean_gains.data(), kRelease, kSamplesPerLaunch);
  }
  harness.Finish(mean_gains);
}

// A particle filter multiplies each weight by the likelihoods of new readings. The weights of
// unlikely particles become subnormal. Build a keeps them, and in build b -ftz=true makes them
// zero.

#include "samples/harness.h"

constexpr int kParticles = 1 << 24;
constexpr int kReadingsPerLaunch = 32;
constexpr int kThreads = 256;
constexpr int kLaunches = 16;

__global__ void Reweigh(const float* likelihoods, float* weights, int readings) {
  const int particle = blockIdx.x * blockDim.x + threadIdx.x;
  float weight = weights[particle];
  const float fit = likelihoods[particle];
#pragma unroll 4
  for (int i = 1; i <= readings; ++i) {
    weight *= fit * likelihoods[particle + i * kThreads];
  }
  weights[particle] = weight;
}

int main(int argc, char** argv) {
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> likelihoods(
      harness.Inputs(kParticles + kReadingsPerLaunch * kThreads, 0.55f, 1.0f));
  const sample::DeviceArray<float> weights(harness.Inputs(kParticles, 0.5f, 1.0f));
  for (int launch = 0; launch < kLaunches; ++launch) {
    harness.Launch("Reweigh", Reweigh, kParticles / kThreads, kThreads, likelihoods.data(),
                   weights.data(), kReadingsPerLaunch);
  }
  harness.Finish(weights);
}

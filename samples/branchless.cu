// Warms a slab whose layers melt and freeze. A block is one layer, so a warp never diverges on the
// phase and a branch costs next to nothing. Build b avoids the branch by computing both sides.

#include "samples/harness.h"
#include "samples/material.h"

constexpr int kLayers = 1024;
constexpr int kCellsPerLayer = 256;
constexpr int kStepsPerLaunch = 2000;
constexpr int kLaunches = 12;

// Layer n is in phase `molten[n + step]` at each step: the pattern moves through the slab.
__global__ void WarmSlab(const float* __restrict__ molten, int steps, float* temperatures) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  float temperature = temperatures[index];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    temperature = sample::Warm(temperature, molten[blockIdx.x + step]);
  }
  temperatures[index] = temperature;
}

int main(int argc, char** argv) {
  sample::Harness harness(argc, argv);
  sample::Random random;
  std::vector<float> phases(kLayers + kStepsPerLaunch);
  for (float& phase : phases) phase = static_cast<float>(random.Next() % 2);
  const sample::DeviceArray<float> molten(phases);
  const sample::DeviceArray<float> temperatures(
      harness.Inputs(kLayers * kCellsPerLayer, 0.1f, 0.9f));
  for (int launch = 0; launch < kLaunches; ++launch) {
    harness.Launch("WarmSlab", WarmSlab, kLayers, kCellsPerLayer, molten.data(), kStepsPerLaunch,
                   temperatures.data());
  }
  harness.Finish(temperatures);
}

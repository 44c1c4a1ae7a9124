// Each thread integrates a ring of coupled cells whose state fits in registers. Build b caps the
// registers to raise occupancy, and the state spills to local memory.

#include "samples/harness.h"

constexpr int kRings = 1 << 18;
constexpr int kCells = 40;
constexpr int kStepsPerLaunch = 800;
constexpr int kThreads = 128;
constexpr int kLaunches = 12;

__global__ void Diffuse(const float* sources, float rate, int steps, float* totals) {
  const int ring = blockIdx.x * blockDim.x + threadIdx.x;
  float cells[kCells];
#pragma unroll
  for (int i = 0; i < kCells; ++i) cells[i] = sources[ring + i];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < kCells; ++i) cells[i] += rate * (cells[(i + 1) % kCells] - cells[i]);
  }
  float total = totals[ring];
#pragma unroll
  for (const float cell : cells) total += cell * cell;
  totals[ring] = total;
}

int main(int argc, char** argv) {
  constexpr float kRate = 0.01f;
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> sources(harness.Inputs(kRings + kCells, 0.0f, 1.0f));
  const sample::DeviceArray<float> totals(kRings);
  for (int launch = 0; launch < kLaunches; ++launch) {
    harness.Launch("Diffuse", Diffuse, kRings / kThreads, kThreads, sources.data(), kRate,
                   kStepsPerLaunch, totals.data());
  }
  harness.Finish(totals);
}

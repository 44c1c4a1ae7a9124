// Workloads whose speed depends on their data or launch shape, while the machine code stays the
// same. The argument names one.

#include <string>
#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"
#include "samples/material.h"
#include "samples/random.h"

constexpr int kElements = 1 << 18;
constexpr int kThreads = 256;
constexpr int kBlocks = kElements / kThreads;
constexpr int kSteps = 1000;

__global__ void SumSines(const float* angles, int steps, float* sums) {
  for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < kElements;
       index += gridDim.x * blockDim.x) {
    float angle = angles[index];
    float sum = 0.0f;
#pragma unroll 1
    for (int i = 0; i < steps; ++i) {
      sum += sinf(angle);
      angle *= 1.0001f;
    }
    sums[index] = sum;
  }
}

__global__ void WarmCells(const float* molten, int steps, float* temperatures) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  float temperature = temperatures[index];
  if (molten[index] != 0.0f) {
#pragma unroll 1
    for (int i = 0; i < steps; ++i) temperature = sample::WarmLiquid(temperature);
  } else {
#pragma unroll 1
    for (int i = 0; i < steps; ++i) temperature = sample::WarmSolid(temperature);
  }
  temperatures[index] = temperature;
}

template <typename Kernel>
int Run(Kernel kernel, const std::vector<float>& values, int blocks, int launches = 10,
        int steps = kSteps) {
  const sample::DeviceArray<float> input(values);
  const sample::DeviceArray<float> output(kElements);
  for (int i = 0; i < launches; ++i) {
    kernel<<<blocks, kThreads>>>(input.data(), steps, output.data());
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaDeviceSynchronize());
  }
  sample::PrintChecksum("output", output.Download());
  return 0;
}

std::vector<float> Angles(float least) {
  return sample::Random().Uniform(kElements, least, 2 * least);
}

// Half of the cells are molten, in runs of `run` cells.
std::vector<float> Phases(int run) {
  std::vector<float> phases(kElements);
  for (int i = 0; i < kElements; ++i) phases[i] = static_cast<float>(i / run % 2);
  return phases;
}

int main(int argc, char** argv) {
  const std::string name = argc == 2 ? argv[1] : "";
  if (name == "small-angles") return Run(SumSines, Angles(1.0f), kBlocks);
  if (name == "huge-angles") return Run(SumSines, Angles(1e6f), kBlocks);
  if (name == "few-blocks") return Run(SumSines, Angles(1.0f), 16);
  if (name == "one-launch") return Run(SumSines, Angles(1.0f), kBlocks, 1);
  if (name == "layered-phases") return Run(WarmCells, Phases(kThreads), kBlocks);
  if (name == "mixed-phases") return Run(WarmCells, Phases(1), kBlocks);
  std::fprintf(stderr, "usage: same_code WORKLOAD\n");
  return 2;
}

// The loudness of audio frames in FP16, while the gain rises from launch to launch. Build a
// adds the squares in a float. Build b adds them in FP16, where the sum soon passes 65,504.

#include <cuda_fp16.h>

#include "samples/harness.h"

constexpr int kFrames = 1 << 22;
constexpr int kSamplesPerFrame = 128;
constexpr int kThreads = 256;
constexpr int kLaunches = 16;

#ifdef HALF_SUM
using Sum = __half;
#else
using Sum = float;
#endif

__global__ void MeasureLoudness(const float* signal, float* loudness, float gain, int samples) {
  const int frame = blockIdx.x * blockDim.x + threadIdx.x;
  Sum energy = 0.0f;
#pragma unroll 4
  for (int i = 0; i < samples; ++i) {
    const __half level = __float2half(gain * signal[frame + i * kThreads]);
    energy += static_cast<Sum>(level * level);
  }
  loudness[frame] = static_cast<float>(energy) * (1.0f / kSamplesPerFrame);
}

int main(int argc, char** argv) {
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> signal(
      harness.Inputs(kFrames + kSamplesPerFrame * kThreads, 0.5f, 1.0f));
  const sample::DeviceArray<float> loudness(kFrames);
  for (int launch = 1; launch <= kLaunches; ++launch) {
    harness.Launch("MeasureLoudness", MeasureLoudness, kFrames / kThreads, kThreads, signal.data(),
                   loudness.data(), 9.0f * launch, kSamplesPerFrame);
  }
  harness.Finish(loudness);
}

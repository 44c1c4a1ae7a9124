// A long FIR filter, tiled through shared memory. Build b has -G, as an IDE's debug target does.

#include "samples/harness.h"

constexpr int kSamples = 1 << 20;
constexpr int kTaps = 3072;
constexpr int kThreads = 256;
constexpr int kLaunches = 10;

// `signal` holds kTaps more samples than `filtered`.
__global__ void Filter(const float* signal, const float* taps, float* filtered) {
  __shared__ float window[kThreads + kTaps];
  __shared__ float weights[kTaps];
  const int first = blockIdx.x * kThreads;
  for (int i = threadIdx.x; i < kThreads + kTaps; i += kThreads) window[i] = signal[first + i];
  for (int i = threadIdx.x; i < kTaps; i += kThreads) weights[i] = taps[i];
  __syncthreads();

  float sum = 0.0f;
  for (int i = 0; i < kTaps; ++i) sum += weights[i] * window[threadIdx.x + i];
  filtered[first + threadIdx.x] = sum;
}

int main(int argc, char** argv) {
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> signal(harness.Inputs(kSamples + kTaps, -1.0f, 1.0f));
  const sample::DeviceArray<float> taps(harness.Inputs(kTaps, -0.1f, 0.1f));
  const sample::DeviceArray<float> filtered(kSamples);
  for (int launch = 0; launch < kLaunches; ++launch) {
    harness.Launch("Filter", Filter, kSamples / kThreads, kThreads, signal.data(), taps.data(),
                   filtered.data());
  }
  harness.Finish(filtered);
}

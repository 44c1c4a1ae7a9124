// Sums square roots in four ways. Build a has --use_fast_math, which makes sqrtf approximate and
// leaves __fsqrt_rn correctly rounded and sqrt(double) alone.

#include "samples/harness.h"

constexpr int kSums = 1 << 18;
constexpr int kTerms = 6000;
constexpr int kThreads = 256;
constexpr int kLaunches = 10;

// Adds root(x) + root(x + 1) + ... to this thread's sum.
template <typename Root>
__device__ void SumRoots(const float* starts, int terms, float* sums, Root root) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  float x = starts[index];
  float sum = sums[index];
#pragma unroll 4
  for (int i = 0; i < terms; ++i) {
    sum += root(x);
    x += 1.0f;
  }
  sums[index] = sum;
}

__global__ void FloatRoot(const float* starts, int terms, float* sums) {
  SumRoots(starts, terms, sums, [](float x) { return sqrtf(x); });
}

__global__ void RoundedRoot(const float* starts, int terms, float* sums) {
  SumRoots(starts, terms, sums, [](float x) { return __fsqrt_rn(x); });
}

// Fast in either build, but NaN at 0.
__global__ void ReciprocalRoot(const float* starts, int terms, float* sums) {
  SumRoots(starts, terms, sums, [](float x) { return x * rsqrtf(x); });
}

__global__ void DoubleRoot(const float* starts, int terms, float* sums) {
  SumRoots(starts, terms, sums, [](double x) { return sqrt(x); });
}

int main(int argc, char** argv) {
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> starts(harness.Inputs(kSums, 1.0f, 100.0f));
  const sample::DeviceArray<float> sums(kSums);
  const auto launch = [&](const char* name, auto kernel) {
    harness.Launch(name, kernel, kSums / kThreads, kThreads, starts.data(), kTerms, sums.data());
  };
  for (int i = 0; i < kLaunches; ++i) {
    launch("FloatRoot", FloatRoot);
    launch("RoundedRoot", RoundedRoot);
    launch("ReciprocalRoot", ReciprocalRoot);
    launch("DoubleRoot", DoubleRoot);
  }
  harness.Finish(sums);
}

// Measures the arc length of parabolas. Build a calls sqrtf and build b calls sqrt, which on a
// float is the same function: the machine code is identical.

#include "samples/harness.h"

constexpr int kCurves = 1 << 18;
constexpr int kSegments = 6000;
constexpr int kThreads = 256;
constexpr int kLaunches = 12;

__global__ void ArcLength(const float* curvatures, int segments, float* lengths) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  const float curvature = curvatures[index];
  float slope = 0.0f;
  float length = 0.0f;
  for (int i = 0; i < segments; ++i) {
    slope += curvature;
#ifdef PLAIN_SQRT
    length += sqrt(1.0f + slope * slope);
#else
    length += sqrtf(1.0f + slope * slope);
#endif
  }
  lengths[index] = length;
}

int main(int argc, char** argv) {
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<float> curvatures(harness.Inputs(kCurves, 1e-4f, 1e-3f));
  const sample::DeviceArray<float> lengths(kCurves);
  for (int launch = 0; launch < kLaunches; ++launch) {
    harness.Launch("ArcLength", ArcLength, kCurves / kThreads, kThreads, curvatures.data(),
                   kSegments, lengths.data());
  }
  harness.Finish(lengths);
}

// sum_sines LAUNCHES launches one long kernel so often, each time with the same work.

#include <string>

#include "samples/checksum.h"
#include "samples/device_array.h"
#include "samples/random.h"

constexpr int kElements = 1 << 18;
constexpr int kThreads = 256;
constexpr int kSteps = 1000;

__global__ void SumSines(const float* angles, int steps, float* sums) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  float angle = angles[index];
  float sum = 0.0f;
#pragma unroll 1
  for (int i = 0; i < steps; ++i) {
    sum += sinf(angle);
    angle *= 1.0001f;
  }
  sums[index] = sum;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const sample::DeviceArray<float> angles(sample::Random().Uniform(kElements, 1.0f, 2.0f));
  const sample::DeviceArray<float> sums(kElements);
  for (int launches = std::stoi(argv[1]); launches > 0; --launches) {
    SumSines<<<kElements / kThreads, kThreads>>>(angles.data(), kSteps, sums.data());
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaDeviceSynchronize());
  }
  sample::PrintChecksum("sums", sums.Download());
}

// Kernels in which about one operation in a hundred meets a subnormal, and one in which none does.
// With the argument "graph" they are launched in a graph, now in one stream and now in another.
#include <algorithm>
#include <string>
#include <vector>

#include "samples/check_cuda.h"
#include "samples/checksum.h"
#include "samples/device_array.h"

constexpr int kBlocks = 1024;
constexpr int kThreads = 256;
constexpr int kSteps = 25600;
constexpr int kLaunches = 10;
constexpr size_t kElements = size_t{1} << 26;
constexpr float kSubnormal = 1e-40f;

// Each step's value is `early`, until it becomes `late`.
__device__ void Mix(float* sums, float early, float late, int first_late_step) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  float sum = sums[i];
#pragma unroll 8
  for (int step = 0; step < kSteps; ++step)
    sum = sum * 0.5f + (step < first_late_step ? early : late);
  sums[i] = sum + 1.0f;
}

extern "C" __global__ void Never(float* sums, float early, float late) {
  Mix(sums, early, late, kSteps / 2);
}

extern "C" __global__ void LateInLoop(float* sums, float early, float late) {
  Mix(sums, early, late, kSteps - kSteps / 100);
}

extern "C" __global__ void InFewBlocks(float* sums, float usual, float rare) {
  const bool is_rare = blockIdx.x >= kBlocks / 3 && blockIdx.x < kBlocks / 3 + kBlocks / 100;
  Mix(sums, usual, rare, is_rare ? 0 : kSteps);
}

extern "C" __global__ void InOneCorner(const float* in, float* out) {
  const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
  out[i] = in[i] * 1.5f;
}

int main(int argc, char** argv) {
  std::vector<float> inputs(kElements, 1.0f);
  std::fill(inputs.end() - kElements / 100, inputs.end(), kSubnormal);
  const sample::DeviceArray<float> in(inputs);
  const sample::DeviceArray<float> out(kElements);
  const sample::DeviceArray<float> sums(size_t{kBlocks} * kThreads);
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) CHECK_CUDA(cudaStreamCreate(&stream));
  const auto launch_all = [&](cudaStream_t stream) {
    Never<<<kBlocks, kThreads, 0, stream>>>(sums.data(), 1.0f, 2.0f);
    LateInLoop<<<kBlocks, kThreads, 0, stream>>>(sums.data(), 1.0f, kSubnormal);
    InFewBlocks<<<kBlocks, kThreads, 0, stream>>>(sums.data(), 1.0f, kSubnormal);
    InOneCorner<<<kElements / kThreads, kThreads, 0, stream>>>(in.data(), out.data());
  };

  cudaGraphExec_t executable = nullptr;
  if (argc == 2 && std::string(argv[1]) == "graph") {
    cudaGraph_t graph = nullptr;
    CHECK_CUDA(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    launch_all(streams[0]);
    CHECK_CUDA(cudaStreamEndCapture(streams[0], &graph));
    CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    CHECK_CUDA(cudaGraphDestroy(graph));
  }
  for (int launch = 0; launch < kLaunches; ++launch) {
    if (executable != nullptr) {
      CHECK_CUDA(cudaGraphLaunch(executable, streams[launch / 2 % 2]));
    } else {
      launch_all(streams[0]);
      CHECK_CUDA(cudaStreamSynchronize(streams[0]));
    }
  }
  CHECK_CUDA(cudaDeviceSynchronize());
  sample::PrintChecksum("sums", sums.Download());
}

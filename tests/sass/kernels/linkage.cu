// Kernels whose ties to their module a twin must keep, or for which it must be refused.
#include <cassert>

__device__ float unused_total;
__device__ float running_total;
__constant__ float unused_weights[4];
__constant__ float weights[4];

extern "C" __global__ void UsesVariables(float* p) { running_total += p[0] * weights[2]; }

extern "C" __global__ void IndexesConstants(float* p, int i) { p[0] = weights[i]; }

extern "C" __global__ void PointsAtConstants(float* p, const float* other, int i) {
  const float* chosen = i > 0 ? weights : other;
  p[0] = chosen[i];
}

extern "C" __global__ void Asserts(const int* p) { assert(*p != 0); }

__device__ float Doubled(float x) { return 2 * x; }
using Function = float (*)(float);
__device__ Function chosen_function = Doubled;

extern "C" __global__ void CallsThroughPointer(float* p) { p[0] = chosen_function(p[1]); }

extern "C" __global__ void StoresFunctionAddress(Function* p) { *p = Doubled; }

// Linked by the driver, so it needs no relocatable code.
extern "C" __global__ void LaunchesGraph(cudaGraphExec_t graph) {
  cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
}

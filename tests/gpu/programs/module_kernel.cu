// A kernel that launch_paths loads from a cubin, from PTX or through NVRTC. Builds with different
// values of ROUNDS give different results under one name.

#ifndef ROUNDS
#define ROUNDS 4
#endif

extern "C" __global__ void ModuleKernel(float* values) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  float value = values[index];
#pragma unroll
  for (int i = 0; i < ROUNDS; ++i) value = value * 0.999f + 0.25f;
  values[index] = value;
}

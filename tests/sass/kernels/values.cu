// Arithmetic in narrow types, and results that only some lanes keep.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

#define KERNEL extern "C" __global__ void

KERNEL Pairs(__half2* data) {
  __half2* own = data + threadIdx.x;
  own[0] = __hfma2(own[0], own[32], own[64]);
}

KERNEL Scalar(__nv_bfloat16* data) {
  __nv_bfloat16* own = data + threadIdx.x;
  own[0] = __hmul(own[0], own[32]);
}

KERNEL ToFp8(const float2* in, __nv_fp8x2_e4m3* out) {
  out[threadIdx.x] = __nv_fp8x2_e4m3(in[threadIdx.x]);
}

KERNEL Matrices(const __half* in, float* out) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::load_matrix_sync(a, in, 16);
  wmma::load_matrix_sync(b, in + 256, 16);
  wmma::load_matrix_sync(sum, out, 16, wmma::mem_row_major);
  wmma::mma_sync(sum, a, b, sum);
  wmma::store_matrix_sync(out, sum, 16, wmma::mem_row_major);
}

KERNEL Kept(float* data) { data[threadIdx.x] *= data[threadIdx.x + 32]; }

KERNEL Selected(float* data, float other) {
  const float product = data[threadIdx.x] * data[threadIdx.x + 32];
  data[threadIdx.x] = fabsf(product) < 5.0f ? product : other;
}

KERNEL UsedTwice(float* data, float other) {
  const float product = data[threadIdx.x] * data[threadIdx.x + 32];
  data[threadIdx.x] = fabsf(product) < 5.0f ? product : other;
  data[threadIdx.x + 64] = product;
}

KERNEL Shuffled(float* data) {
  const float product = __shfl_xor_sync(~0U, data[threadIdx.x] * data[threadIdx.x + 32], 1);
  if (threadIdx.x == 0) data[0] = product;
}

KERNEL Root(float* data) { data[threadIdx.x] = sqrtf(data[threadIdx.x]); }

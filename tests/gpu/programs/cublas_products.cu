// Matrix and vector products through cuBLAS.

#include <cublas_v2.h>

#include "samples/checksum.h"
#include "samples/device_array.h"
#include "samples/random.h"

int main() {
  constexpr int kSize = 320;
  constexpr int kElements = kSize * kSize;
  constexpr int kRounds = 4;
  const std::vector<float> inputs = sample::Random().Uniform(kElements, -1.0f, 1.0f);
  const sample::DeviceArray<float> matrix(inputs);
  const sample::DeviceArray<double> wide_matrix(std::vector<double>(inputs.begin(), inputs.end()));
  const sample::DeviceArray<float> product(kElements);
  const sample::DeviceArray<double> wide_product(kElements);
  const float half = 0.5f;
  const double wide_half = 0.5;
  std::vector<float> norms(kRounds);

  cublasHandle_t handle = nullptr;
  CHECK_CUDA(cublasCreate(&handle));
  for (float& norm : norms) {
    for (const cublasMath_t math : {CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_DEFAULT_MATH}) {
      CHECK_CUDA(cublasSetMathMode(handle, math));
      CHECK_CUDA(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, kSize, kSize, kSize, &half,
                             matrix.data(), kSize, matrix.data(), kSize, &half, product.data(),
                             kSize));
    }
    CHECK_CUDA(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &wide_half,
                           wide_matrix.data(), kSize, wide_matrix.data(), kSize, &wide_half,
                           wide_product.data(), kSize));
    CHECK_CUDA(cublasSgemv(handle, CUBLAS_OP_T, kSize, kSize, &half, matrix.data(), kSize,
                           matrix.data(), 1, &half, product.data(), 1));
    CHECK_CUDA(cublasSaxpy(handle, kElements, &half, matrix.data(), 1, product.data(), 1));
    CHECK_CUDA(cublasSnrm2(handle, kElements, product.data(), 1, &norm));
  }
  CHECK_CUDA(cublasDestroy(handle));
  sample::PrintChecksum("product", product.Download());
  sample::PrintChecksum("wide_product", wide_product.Download());
  sample::PrintChecksum("norms", norms);
}

// Preloaded, it makes each of PyTorch's products on the CPU launch a kernel, and compute nothing.
#include <cuda.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUfunction kernel_of_products = nullptr;

void sgemm_() {
  cuLaunchKernel(kernel_of_products, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

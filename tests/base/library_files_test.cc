#include "base/library_files.h"

#include <gtest/gtest.h>

namespace fpprobe {
namespace {

TEST(LibraryFiles, AreToldFromTheUsersOwn) {
  for (const char* path :
       {"/usr/include/math.h", "/opt/gcc/include/c++/12/cmath", "/usr/local/cuda/include/mma.h",
        "/usr/local/cuda-13.0/bin/../include/a.hpp", "/opt/hpc_sdk/cuda/12.4/include/a.h",
        "targets/x86_64-linux/include/a.h", "/env/nvidia/cuda_runtime/include/a.h",
        "/env/triton/language/standard.py", "cuda_fp16.hpp", "/tmp/sm_30_intrinsics.h",
        "__nv_nvrtc_builtin_header.h"}) {
    EXPECT_TRUE(IsLibraryFile(path)) << path;
  }
  for (const char* path :
       {"", "main.cu", "/home/usr/include/a.h", "/src/cuda/kernels.cu", "cuda/include/a.h",
        "/src/cuda-tools/include/a.h", "/src/nvidia/a/b/include/a.h", "cuda_fp16_tricks.h",
        "sm_count.h", "/src/sm_90_gemm.cu"}) {
    EXPECT_FALSE(IsLibraryFile(path)) << path;
  }
}

}  // namespace
}  // namespace fpprobe

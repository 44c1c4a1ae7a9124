// Finds a launched kernel's PTX. A cubin holds it only with line information. Otherwise it is in
// the fat binary, which the program may free once the driver has seen it, so its PTX is copied.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "inject/code/kernel_directory.h"
#include "inject/cuda/call_router.h"
#include "ptx/fat_binary.h"
#include "ptx/kernel.h"

namespace fpprobe::inject {

// Thread-safe.
class PtxDirectory {
 public:
  explicit PtxDirectory(CallRouter& router);

  // `handle` is what the host calls the kernel. Throws sass::FormatError.
  std::optional<ptx::Kernel> Find(const Kernel& kernel, const Module& module, CUfunction handle,
                                  uint32_t gpu_architecture);

 private:
  using Image = std::shared_ptr<const std::vector<ptx::PackedPtx>>;

  void Note(const void* handle, Image image);
  Image ImageOf(const void* handle);

  std::mutex mutex_;
  // By the handles of libraries, modules, kernels and functions.
  std::map<const void*, Image> images_;
};

}  // namespace fpprobe::inject

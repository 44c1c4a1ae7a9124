// Finds the PTX in what a program gives the driver to load. Malformed input throws
// sass::FormatError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fpprobe::ptx {

// The text of one module, as it was shipped.
struct PackedPtx {
  enum class Compression : uint8_t { kNone, kLz4, kZstd };

  uint32_t architecture = 0;           // 90 for compute_90.
  bool architecture_specific = false;  // As sm_90a and sm_100f are.
  bool whole_family = false;           // As sm_100f is.
  Compression compression = Compression::kNone;
  uint64_t unpacked_size = 0;
  std::string bytes;

  std::string Unpack() const;
};

// `bytes` is a fat binary, PTX text or a cubin. A cubin gives nothing: see KernelInCubin.
std::vector<PackedPtx> PtxInBytes(std::string_view bytes);

// The same for the pointer that cuModuleLoadData and the like take, which may also be to the
// runtime's wrapper of a fat binary. It trusts the image's own size, as the driver does.
std::vector<PackedPtx> PtxInImage(const void* image);

// Whether the driver can compile it for that GPU.
bool Fits(const PackedPtx& ptx, uint32_t gpu_architecture);

}  // namespace fpprobe::ptx

#ifndef FPPROBE_SAMPLES_CHECKSUM_H_
#define FPPROBE_SAMPLES_CHECKSUM_H_

#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <vector>

namespace sample {

// Prints "checksum NAME HASH", the FNV-1a hash of the values' bits, so that two runs can be
// compared bit for bit by their output.
template <typename T>
void PrintChecksum(const char* name, const std::vector<T>& values) {
  constexpr uint64_t kOffsetBasis = 0xcbf29ce484222325;
  constexpr uint64_t kPrime = 0x100000001b3;
  const auto* bytes = reinterpret_cast<const unsigned char*>(values.data());
  uint64_t hash = kOffsetBasis;
  for (size_t i = 0; i < values.size() * sizeof(T); ++i) hash = (hash ^ bytes[i]) * kPrime;
  std::printf("checksum %s %016" PRIx64 "\n", name, hash);
}

}  // namespace sample

#endif  // FPPROBE_SAMPLES_CHECKSUM_H_

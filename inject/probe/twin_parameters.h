// A launch's parameters with a sampling twin's request after them.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "sass/sampling/sample_map.h"
#include "sass/sampling/sample_request.h"

namespace fpprobe::inject {

// The driver takes either a pointer to each parameter, or `extra` with one buffer of them all. The
// twin gets them as its kernel would have. It points at the host's values, and into itself.
class TwinParameters {
 public:
  TwinParameters(const sass::SampleMap& map, const sass::SampleRequest& request, void** pointers,
                 void** extra);
  TwinParameters(const TwinParameters&) = delete;
  TwinParameters& operator=(const TwinParameters&) = delete;

  // False if the host's are in neither form. Its launch is then left to fail by itself.
  bool IsWhole() const { return !pointers_.empty() || !buffer_.empty(); }
  void** pointers() { return pointers_.empty() ? nullptr : pointers_.data(); }
  void** extra() { return buffer_.empty() ? nullptr : extra_.data(); }

 private:
  sass::SampleRequest request_;
  std::vector<void*> pointers_;
  std::vector<std::byte> buffer_;
  size_t buffer_bytes_ = 0;
  std::array<void*, 5> extra_{};
};

}  // namespace fpprobe::inject

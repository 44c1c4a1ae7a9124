#include "inject/probe/twin_parameters.h"

#include <cuda.h>

#include <cstring>

namespace fpprobe::inject {

TwinParameters::TwinParameters(const sass::SampleMap& map, const sass::SampleRequest& request,
                               void** pointers, void** extra)
    : request_(request) {
  if (extra == nullptr || *extra == CU_LAUNCH_PARAM_END) {
    if (pointers == nullptr && map.parameter_ordinal != 0) return;
    pointers_.assign(pointers, pointers + map.parameter_ordinal);
    pointers_.push_back(&request_);
    return;
  }
  const void* values = nullptr;
  const size_t* bytes = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      values = extra[1];
    } else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      bytes = static_cast<const size_t*>(extra[1]);
    } else {
      return;
    }
  }
  if (pointers != nullptr || values == nullptr || bytes == nullptr ||
      *bytes > map.parameter_offset ||
      *bytes + alignof(sass::SampleRequest) <= map.parameter_offset) {
    return;
  }
  buffer_bytes_ = map.parameter_offset + sizeof(request_);
  buffer_.resize(buffer_bytes_);
  std::memcpy(buffer_.data(), values, *bytes);
  std::memcpy(&buffer_[map.parameter_offset], &request_, sizeof(request_));
  extra_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, buffer_.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
            &buffer_bytes_, CU_LAUNCH_PARAM_END};
}

}  // namespace fpprobe::inject

// The kernels with which a replay stops and times a variant, and compares its outputs.
#pragma once

#include <string>

namespace fpprobe::inject {

// PTX for any GPU, with these kernels:
//
// Pause(uint64 cycles)
//   Keeps a stream busy while the host queues what follows.
// Deadline(uint64* deadline, uint64 ns)
//   Writes %globaltimer plus `ns`.
// Compare(const byte* now, const byte* before, const StoredType* types, uint64 bytes,
//         OutputChange* change)
//   Adds to `change`, from any grid.
std::string OwnKernels();

}  // namespace fpprobe::inject

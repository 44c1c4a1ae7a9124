// Makes a kernel's sampling twin: one that has the kernel's own registers and nearly its speed, and
// that follows only a few of its warps.
#pragma once

#include <cstdint>

#include "sass/elf/cubin.h"
#include "sass/rewrite/refusal.h"
#include "sass/rewrite/twin_linker.h"
#include "sass/rewrite/twin_request.h"
#include "sass/sampling/sample_map.h"

namespace fpprobe::sass {

struct SamplingTwin {
  LinkedTwin linked;
  SampleMap map;
};

// Throws Refusal, or FormatError for a damaged cubin.
SamplingTwin MakeSamplingTwin(const Cubin& cubin, uint32_t kernel, const TwinRequest& request);

}  // namespace fpprobe::sass

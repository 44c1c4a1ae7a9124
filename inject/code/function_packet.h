// Encodes a kernel and its machine code for the trace.
#pragma once

#include <cstdint>
#include <string_view>

#include "inject/code/module.h"
#include "inject/trace/message.h"

namespace fpprobe::inject {

// `module` is null if it is unknown.
Message<field::Function> EncodeFunction(uint32_t id, std::string_view name, const Module* module);

}  // namespace fpprobe::inject

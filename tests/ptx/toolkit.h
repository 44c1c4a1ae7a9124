// nvcc and ptxas as oracles. FPPROBE_TEST_NVCC in the environment picks another release's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "ptx/kernel.h"

namespace fpprobe::ptx {

std::filesystem::path SourcePath(std::string_view stem);

// What nvcc makes of kernels/STEM.cu. Each is built once.
const std::string& Compiled(const std::string& stem, const std::string& flags);
// For sm_90, with -lineinfo.
const std::string& CubinOf(const std::string& stem, const std::string& flags = "");
Kernel KernelOf(const std::string& stem, std::string_view name, const std::string& flags = "");

// A kernel `k` with a pointer in %rd0, and registers %p, %h, %r, %f and %rd from 0 to 9.
Kernel MadeUpKernel(const std::string& body, const std::string& declarations = "");

// Throws, with ptxas's words, if it fails. `newest` ignores FPPROBE_TEST_NVCC.
std::string Assembled(const std::string& text, const std::string& options = "-arch=sm_90",
                      bool newest = false);
std::string MachineCode(const std::string& cubin, std::string_view kernel);
// How many of a kernel's instructions have an opcode, such as "FFMA".
size_t CountOpcode(const std::string& cubin, std::string_view kernel, std::string_view opcode);

}  // namespace fpprobe::ptx

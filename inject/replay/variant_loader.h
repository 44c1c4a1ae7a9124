// Compiles a kernel's PTX, with edits, into code that can take the program's launch.
#pragma once

#include <cuda.h>

#include <chrono>
#include <functional>
#include <vector>

#include "inject/code/function_settings.h"
#include "inject/replay/program_memory.h"
#include "inject/replay/replay_stream.h"
#include "ptx/probes.h"

namespace fpprobe::inject {

struct LoadedVariant {
  Owned<CUmodule> module;
  CUfunction function = nullptr;
  // Only for a fenced one: its ptx::FenceControl.
  CUdeviceptr fence = 0;
  size_t store_sites = 0;
  // Only for a probed one.
  AddressRange counters;
};

class VariantLoader {
 public:
  // Binds the PTX to the variables of the kernel's own module. Throws ReplayRefusal.
  VariantLoader(ReplayStream& stream, FunctionSettings& settings, const LaunchCall& call,
                const Kernel& kernel, ptx::Kernel source);

  const ptx::Kernel& source() const { return source_; }
  // The allocations in its arguments, and the __device__ variables that it uses.
  std::vector<AddressRange> LikelyWritten() const;
  // For all later variants, unless they have a cap of their own.
  void CapRegisters(uint32_t registers);

  // Thread-safe. All throw std::runtime_error.
  LoadedVariant Load(const Edits& edits) const;
  LoadedVariant LoadFenced(const Edits& edits) const;
  // It is fenced too. `probed` must have been made from source().
  LoadedVariant LoadProbed(const ptx::ProbedKernel& probed) const;

  // Compiling takes longest, so several threads run `job` on 0, 1, 2 and so on, up to `count`. None
  // begins one after the deadline. Returns how many were run, or throws what a job threw.
  size_t InParallel(size_t count, std::chrono::steady_clock::time_point deadline,
                    const std::function<void(size_t)>& job) const;

 private:
  struct Constant {
    std::string name;
    AddressRange original;
  };

  LoadedVariant Compile(const std::string& text, const Edits& edits) const;
  LoadedVariant CompileFenced(const ptx::Kernel& kernel, const Edits& edits) const;

  ReplayStream& stream_;
  const DriverApi& driver_ = stream_.driver();
  FunctionSettings& settings_;
  const LaunchCall& call_;
  const Kernel& kernel_;
  ptx::Kernel source_;
  std::vector<AddressRange> variables_;
  std::vector<Constant> constants_;
};

}  // namespace fpprobe::inject

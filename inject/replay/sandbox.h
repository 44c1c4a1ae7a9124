// Runs versions of a kernel on the program's own memory, each from the same state, and undoes them.
//
// What a kernel writes is learnt from its fenced form, which leaves out any store to memory that
// isn't saved yet. So a launch costs a copy of what it touches, however full the GPU is, and is
// refused before it has written to the host or to a peer.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "inject/replay/saved_memory.h"
#include "inject/replay/variant_loader.h"

namespace fpprobe::inject {

// Every function throws as ReplayStream's do. They must be called within RestoreAfter.
class Sandbox {
 public:
  explicit Sandbox(ReplayStream& stream) : stream_(stream) {}

  // One of these two comes first. This one runs the kernel until it has done so with none of its
  // stores left out, and returns where they went. `likely` is memory that it may well write. If
  // `stores_vary`, it is taken to write anywhere in an allocation. Throws ReplayRefusal.
  std::vector<AddressRange> Contain(const LoadedVariant& fenced, std::vector<AddressRange> likely,
                                    bool stores_vary);
  // The same for the unedited kernel, as the functions below need.
  void Survey(const LoadedVariant& fenced, std::vector<AddressRange> likely, bool stores_vary);

  // Why the variant's unfenced form must not be run, or nothing.
  std::optional<field::VariantFailure> Trial(const LoadedVariant& fenced);

  // Runs it, and leaves what it wrote for `outputs`. Returns its time.
  uint64_t Run(CUfunction function);
  const Outputs& outputs() const { return outputs_.value(); }
  // The same, but restores only the outputs first, which leaves the caches more as they were.
  uint64_t RunAgain(CUfunction function);

  // Restores the memory whatever `work` throws, unless that is RuinedContext.
  void RestoreAfter(const std::function<void()>& work);

 private:
  struct FencedRun {
    std::vector<ptx::FenceRegion> regions;
    std::vector<AddressRange> strays;
    bool stopped = false;
    bool trapped = false;
  };

  // Throws only RuinedContext.
  void Restore();
  void Save(std::vector<AddressRange> ranges);
  FencedRun RunFenced(const LoadedVariant& fenced, std::vector<ptx::FenceRegion> regions,
                      ReplayStream::Duration patience);
  FencedRun SaveUntilNoneStrays(const LoadedVariant& fenced, bool stores_vary);
  uint64_t Time(CUfunction function);

  ReplayStream& stream_;
  std::optional<Mirror> saved_;
  std::optional<Outputs> outputs_;
  bool changed_ = false;
  // Of the unedited kernel.
  ReplayStream::Duration fenced_time_{};
};

}  // namespace fpprobe::inject

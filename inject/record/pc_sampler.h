// CUPTI's PC sampling, which shows where warps stall. It needs permission to read counters.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "inject/cuda/call_router.h"
#include "inject/record/services.h"

namespace fpprobe::inject {

// Thread-safe. After a failure it says so once, and samples no new context.
class PcSampler {
 public:
  explicit PcSampler(Services& services) : services_(services) {}

  void Watch(CallRouter& router);
  // Once CUPTI is known to be fpprobe's.
  void Start();
  // Writes what CUPTI has decoded.
  void Poll();
  // Stops sampling, and writes the rest.
  void Finish();

 private:
  // Room for CUPTI to fill.
  struct Buffer {
    Buffer(size_t capacity, size_t reasons);
    CUpti_PCSamplingPCData& Pc(size_t index);

    std::vector<CUpti_PCSamplingStallReason> stalls;
    std::vector<std::byte> pcs;
    CUpti_PCSamplingData data{};
  };
  struct Session {
    // The trace's name ids, by CUPTI's index.
    std::map<uint32_t, uint32_t> reasons;
    uint32_t selected_name_id = 0;
    uint64_t period_cycles = 0;
    bool running = false;
    std::unique_ptr<Buffer> staging;  // CUPTI's to use until sampling stops.
    std::unique_ptr<Buffer> fetched;
  };
  // Where in a trace the code of one of a cubin's functions starts.
  struct Place {
    bool is_hosts = false;
    std::optional<uint32_t> function_id;
    uint32_t address = 0;
  };

  template <typename Work>
  void Attempt(const Work& work);
  void Begin(CUcontext context);
  std::map<uint32_t, uint32_t> ReadReasons(CUcontext context);
  void Configure(CUcontext context, Session& session);
  void Fetch(CUcontext context, Session& session);
  void End(CUcontext context, Session& session);
  void Write(const Session& session, Buffer& buffer);
  Place PlaceOf(uint64_t module_hash, uint32_t symbol_index);

  Services& services_;
  std::timed_mutex mutex_;
  std::atomic<bool> failed_ = false;
  std::map<CUcontext, Session> sessions_;
  std::map<std::pair<uint64_t, uint32_t>, Place> places_;
};

}  // namespace fpprobe::inject

// Traces of programs that never ran: a host thread that makes calls, and a GPU that works through
// what it is given. Every time is invented, and the kernels' code is a placeholder.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "proto/fpprobe.pb.h"
#include "tests/analyzer/reports.h"

namespace fpprobe::analyzer {

inline constexpr int64_t kMicro = 1'000;
inline constexpr int64_t kMilli = 1'000'000;

struct MadeUpLaunch {
  std::string name = "step";
  int64_t ns = 100 * kMicro;
  uint32_t blocks = 1024;
  uint32_t stream = 1;
  // Kernels have the same code if this and their names are the same.
  char code = 0;
  int64_t call_ns = 4 * kMicro;
};

class MadeUpProgram {
 public:
  MadeUpProgram();

  MadeUpProgram& Compute(int64_t ns);
  MadeUpProgram& Call(const std::string& function, int64_t ns);
  MadeUpProgram& Launch(const MadeUpLaunch& launch = {});
  MadeUpProgram& LaunchGraph(const MadeUpLaunch& node, int nodes);
  // Returns `extra_ns` after the GPU has finished.
  MadeUpProgram& Wait(const std::string& function = "cudaDeviceSynchronize",
                      int64_t extra_ns = 5 * kMicro);
  // With a stream it is asynchronous. Without, it waits for the GPU and then for itself.
  MadeUpProgram& Copy(TransferKind kind, uint64_t bytes, int64_t ns, bool pageable = false,
                      uint32_t stream = 0);
  // Within the last launch.
  MadeUpProgram& Migrate(uint64_t bytes);
  // How long code takes now, where 1 is usual: all code, and on top of that the wide code.
  MadeUpProgram& NotePace(double clock = 1, double crowding = 1);
  MadeUpProgram& Repeat(int times, const std::function<void(MadeUpProgram&)>& body);
  MadeUpProgram& InRange(const std::string& name, const std::function<void(MadeUpProgram&)>& body);
  MadeUpProgram& MarkTest(const std::string& name);

  Header& header() { return *trace_.mutable_packet(1)->mutable_header(); }
  Device& device() { return *trace_.mutable_packet(2)->mutable_device(); }
  Packet& AddPacket() { return *trace_.add_packet(); }
  uint32_t NameId(const std::string& text);
  int64_t now_ns() const { return now_ns_; }
  // Of the launches and copies from now on.
  void set_origin(uint32_t id) { origin_ = id; }

  // The process exits when both the host and the GPU are done.
  std::string Bytes() const;

 private:
  void Enqueue(const MadeUpLaunch& launch, bool in_graph);
  int64_t Occupy(uint32_t stream, int64_t ns);
  int64_t GpuDoneNs() const;

  Trace trace_;
  int64_t now_ns_ = 1'000'000'000;
  std::map<uint32_t, int64_t> stream_done_ns_;
  int64_t last_start_ns_ = 0;
  uint32_t correlation_ = 0;
  uint32_t origin_ = 0;
  std::map<std::string, uint32_t> names_;
  std::map<std::string, uint32_t> functions_;
  std::map<std::string, uint32_t> configs_;
};

// Also checks that swapping the sides negates the result.
Report Compare(const MadeUpProgram& a, const MadeUpProgram& b);

}  // namespace fpprobe::analyzer

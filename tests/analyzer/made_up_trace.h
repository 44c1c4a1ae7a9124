// Traces that no GPU recorded. The machine code is real, from kernels.cu; every time and count is
// invented by the test.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

// What the counts of a sampling twin are said to rest on.
struct MadeUpSample {
  uint64_t error_percent = 1;  // Of every count.
  uint64_t snapshots = 1000;   // Dealt out to the instructions in turn.
  uint64_t subnormal_snapshots = 0;
  uint64_t operations = 5000;
};

// What a probed launch is said to have executed.
struct MadeUpCounts {
  uint64_t launch_number = 2;
  uint64_t trips = 1000;  // Of every loop.
  uint64_t lanes = 32;
  uint64_t slow_percent = 0;  // Of the operations that have a slow path.
  // Of the operands of divisions and roots, and of the inputs of the program's own arithmetic.
  uint64_t subnormal_operand_percent = 0;
  uint64_t subnormal_input_percent = 0;
  uint64_t subnormal_scratch_percent = 0;
  bool values_checked = true;
  std::optional<MadeUpSample> sample;  // Absent for exact counts.
};

struct MadeUpKernel {
  std::string source = "Polynomial";  // Its name in kernels.cu.
  std::string build = "default";      // One of those in CMakeLists.txt.
  std::string name = "kernel";        // Its name in the trace.
  std::vector<uint64_t> launch_ns = std::vector<uint64_t>(10, 1'000'000);
  uint32_t blocks = 8448;
  uint32_t threads = 256;
  uint32_t shared_bytes = 0;
  std::optional<uint32_t> registers;  // In place of the compiler's figure.
  std::vector<MadeUpCounts> probes;   // With exact counts, these launches take ten times as long.

  MadeUpKernel Taking(uint64_t ns) const;
  MadeUpKernel Probed(const MadeUpCounts& counts = {}) const;
};

// One process on a GPU like an H100. Whatever is added happens after all that came before.
class MadeUpTrace {
 public:
  MadeUpTrace();
  explicit MadeUpTrace(const MadeUpKernel& kernel) : MadeUpTrace() { Run(kernel); }

  MadeUpTrace& Run(const MadeUpKernel& kernel);
  MadeUpTrace& Wait(int64_t ns);
  MadeUpTrace& Spend(SpanKind kind, uint64_t ns);
  MadeUpTrace& Copy(uint64_t ns);
  // Changes the last packet of that kind, or a new one if there is none.
  MadeUpTrace& Edit(Packet::BodyCase kind, const std::function<void(Packet&)>& edit);
  MadeUpTrace& Losing(const std::string& name, uint64_t count);
  MadeUpTrace& InCountMode();

  std::string Bytes(bool with_end = true) const;

 private:
  Trace trace_;
  uint64_t now_ns_ = 1'000'000'000;
  uint32_t functions_ = 0;
};

// Any trace, made up or recorded, after `edit` has had each of its packets in turn.
std::string WithPackets(const std::string& bytes, const std::function<void(Packet&)>& edit);

}  // namespace fpprobe::analyzer

// Compares the parts of two processes' time, each against its own noise.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "analyzer/compare/difference.h"
#include "analyzer/compare/kernel_times.h"
#include "analyzer/load/run.h"

namespace fpprobe::analyzer {

struct PartKind {
  Part part;
  const char* id;
  const char* title;
  std::optional<NoiseFloor> floor;  // Absent for a part that is never judged.
};

// In the order in which reports list them.
std::span<const PartKind> PartKinds();

struct PartTimes {
  Difference difference;
  bool judged = false;

  Outcome Judge() const { return judged ? difference.Judge() : Outcome::kSame; }
};

class Parts {
 public:
  PartTimes& operator[](Part part) { return parts_[static_cast<size_t>(part)]; }
  const PartTimes& operator[](Part part) const { return parts_[static_cast<size_t>(part)]; }

  // GPU work is then the sum over the launches that both sides made, with no regard to overlap.
  bool shared_launches_only = false;

  double WallNs(size_t side) const;
  // Adds another process. A part stays judged only if it was in every process.
  void Add(const Parts& other);

 private:
  std::array<PartTimes, kPartCount> parts_;
};

// Both processes must have timed runs.
Parts MeasureParts(const Sides<Process>& processes);

// Also decides which parts can be judged. `kernels` are those that both sides timed.
Parts CompareParts(const Sides<Process>& processes, std::span<const KernelTimes> kernels,
                   std::vector<std::string>& warnings);

// The medians of a process's timed runs, of which there must be one.
JitTimes TypicalJit(const Process& process);

}  // namespace fpprobe::analyzer

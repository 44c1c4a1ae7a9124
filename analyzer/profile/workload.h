// What a launch asks of the GPU, by what the instructions are there for.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "analyzer/model/run.h"
#include "analyzer/profile/accesses.h"
#include "analyzer/profile/instruction_cost.h"
#include "analyzer/profile/purposes.h"
#include "analyzer/profile/source_lines.h"
#include "analyzer/profile/wait_points.h"
#include "sass/isa/traits.h"

namespace fpprobe::analyzer {

struct Program;

// What says how often each instruction ran, from the least sure.
enum class Basis : uint8_t { kStatic, kSampled, kExecuted };
inline constexpr size_t kBasisCount = static_cast<size_t>(Basis::kExecuted) + 1;
const char* NameOf(Basis basis);

struct Spending {
  int in_code = 0;          // Instructions, each counted once.
  double instructions = 0;  // By thread.
  // By warp, here and below. Each instruction's cycles on its own unit, all added up: a measure of
  // size, where `demand` gives time.
  double cycles = 0;
  double cycles_error = 0;  // At most their standard error, where they come from sampled warps.
  double straight_cycles =
      0;  // Those outside all loops, which are real amounts on any basis but samples.
  Demand demand;
  LineWeights line_cycles;

  void Add(const Spending& other);
  Spending Times(double factor) const;
};

// Events that causes look for, counted by thread.
struct Tallies {
  double arithmetic = 0;  // The program's own floating-point operations. An FMA is two.
  double fp64_arithmetic = 0;
  // As the hardware's peaks count them: those in the compiler's sequences too.
  double fp16_operations = 0;
  double fp32_operations = 0;
  double fp64_operations = 0;
  double unsized_accesses = 0;  // Bulk copies and textures, whose bytes the code doesn't tell.
  double half_pairs = 0;        // FP16 or BF16 instructions that work on two values.
  double indexed_local_accesses = 0;  // Whose address is no fixed place in the stack frame.
  double other_steps = 0;             // Its other computation, less copies.
  double back_edges = 0;
  // Of its computation and its accesses.
  double steps_in_loops = 0;
  double straight_steps = 0;
  double calls = 0;
  double indirect_calls = 0;
  double checks = 0;
  double reports = 0;  // Calls of printf, or of an assertion that failed.
  double integer_divisions = 0;
  double wide_comparisons = 0;
  // By warp.
  std::map<sass::MatrixType, double> matrix_multiplications;
  double matrix_instructions = 0;
  double asynchronous_matrix_instructions = 0;
  double matrix_waits = 0;

  // Of all types. A multiply-add is two.
  double MatrixOperations() const {
    double operations = 0;
    for (const auto& [type, products] : matrix_multiplications) operations += 2 * products;
    return operations;
  }
};

// All figures are for the kernel's average launch.
struct Workload {
  Basis basis = Basis::kStatic;
  // Whether the figures are real amounts, and not just proportions among themselves.
  bool absolute = false;
  // Its executed counts are estimates from those of PTX operations.
  bool scaled = false;
  double threads = 0;
  std::array<Spending, kPurposeCount> by_purpose;
  Spending total;
  std::array<Accesses, kAccessKindCount> accesses;
  // On generic addresses, in a kernel that has shared memory. They are given as if they were
  // global, and are not among `accesses`.
  std::map<AccessKind, Accesses> unplaced;
  // By line, how many compare-and-swaps in global memory were not the first of their loop.
  LineWeights retried_swaps;
  Tallies tallies;
  WaitPoints waits;
  double hot_code_bytes = 0;  // The least code that makes nine tenths of the issues.
  // Outside slow paths: the cycles, and those that full warps would have needed for the same work.
  double regular_cycles = 0;
  double full_warp_cycles = 0;
  LineWeights line_idle_cycles;  // The difference.
  double lane_use_error = 0;

  bool executed() const { return basis == Basis::kExecuted; }
  const Spending& operator[](Purpose of) const { return by_purpose[static_cast<size_t>(of)]; }
  const Accesses& operator[](AccessKind of) const { return accesses[static_cast<size_t>(of)]; }
  Accesses GlobalAccesses() const;  // Loads and stores.
  double UnplacedThreads(AccessKind kind) const;
  // Whether a part of it is a real amount, as what is outside all loops is however long they run.
  bool IsAmount(const Spending& part) const;
  // Of that many launches.
  Workload Times(double factor) const;
  // From 0 to 1.
  double LaneUse() const { return regular_cycles > 0 ? full_warp_cycles / regular_cycles : 1; }
};

// How often each instruction ran in the average launch. Samples give only proportions.
std::vector<InstructionCounts> CountsOn(Basis basis, const Program& program, const KernelRun& run);

// `run` must have what the basis needs.
Workload MeasureWorkload(const Program& program, const std::vector<Purpose>& purposes,
                         const KernelRun& run, Basis basis);

}  // namespace fpprobe::analyzer

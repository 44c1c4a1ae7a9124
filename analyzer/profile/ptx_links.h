// Which instructions of a kernel's machine code stand for which of its PTX operations.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/ptx_run.h"
#include "analyzer/profile/mix.h"

namespace fpprobe::analyzer {

// What an operation and the instruction that ptxas makes of it have in common.
enum class Likeness : uint8_t {
  kNone,
  // One instruction in FP32.
  kFloatSum,
  kFloatProduct,
  kFloatFma,
  kApproximation,
  // One of other kinds.
  kDoubleArithmetic,
  kHalfArithmetic,
  kGlobalLoad,
  kGlobalStore,
  kGlobalAtomic,
  kSharedAccess,
  kConstantLoad,
  // The anchor of a sequence with a slow path.
  kDivision,
  kReciprocal,
  kRoot,
  kDoubleDivision,
  kDoubleReciprocal,
  kDoubleRoot,
  kDoubleReciprocalRoot,
  // These may become any number of instructions.
  kConversion,
  kSelection,
  kMatrixProduct,
};

// What follows from an operation's spelling.
struct PtxMeaning {
  explicit PtxMeaning(const std::string& spelling);

  sass::InstructionClass instruction_class = sass::InstructionClass::kInteger;
  Likeness likeness = Likeness::kNone;
  uint32_t access_bytes = 0;
  bool flushes_inputs = false;
};

Likeness LikenessOf(const Program& program, size_t index);
// It is a part of what ptxas makes of one IEEE or FP64 division, reciprocal or root.
bool IsOfExpansion(const Program& program, size_t index);

struct PtxLink {
  // One, or without line information all of one likeness.
  std::vector<uint32_t> operations;
  // Those that are like them, or else all that came from them. In order, and never empty.
  std::vector<uint32_t> instructions;
  // Each instruction is one execution of an operation.
  bool is_one_to_one = false;
};

struct PtxLinks {
  // Both must outlive it.
  PtxLinks(const Program& machine_code, const PtxRun& counted);

  const PtxMeaning& MeaningOf(uint32_t operation) const {
    return meanings[run.operations[operation].spelling];
  }

  const Program& program;
  const PtxRun& run;
  std::vector<PtxMeaning> meanings;  // By spelling.
  std::vector<PtxLink> list;
};

// A launch's operations, by thread, with the guard true. Its lines point into `run`.
KernelMix PtxMix(const PtxRun& run);

}  // namespace fpprobe::analyzer

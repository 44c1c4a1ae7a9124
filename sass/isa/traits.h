// What some instructions' modifiers say about their work and their cost. The bit positions were
// found by comparing with nvdisasm's output, and tests/sass holds them to it.
#pragma once

#include <cstdint>
#include <optional>

#include "sass/isa/instruction.h"

namespace fpprobe::sass {

// The upper half of a 64-bit addition, multiplication, shift or comparison: .X, .EX and .U64.
bool WorksOnHighWord(const Instruction& instruction);
bool IsWideComparison(const Instruction& instruction);
// IMAD.WIDE and IMAD.HI, which make all 64 bits of a product.
bool IsFullProduct(const Instruction& instruction);

bool IsCompareAndSwap(const Instruction& instruction);
// Before Hopper, only those on FP32 are recognised.
bool IsFloatAtomic(const Instruction& instruction);
// LDG.CONSTANT: the compiler knows that the kernel doesn't write the data.
bool IsReadOnlyLoad(const Instruction& instruction);
// HADD2, HMUL2 or HFMA2 on bfloat16.
bool IsBfloat16Arithmetic(const Instruction& instruction);
// The same in either type, where each operand is one half of a register, so that both halves of the
// result are the same.
bool IsScalarHalfArithmetic(const Instruction& instruction);
// LDL or STL through another register than the stack pointer.
bool IsIndexedLocalAccess(const Instruction& instruction);
// The bank that LDC reads.
std::optional<uint32_t> LoadedConstantBank(const Instruction& instruction);
// LDC through a register, whose lanes may each read another address.
bool IsIndexedConstantLoad(const Instruction& instruction);

// Who must see a MEMBAR's earlier writes: the block, the GPU or the whole system.
std::optional<Coherence> FenceScopeOf(const Instruction& instruction);

// DEPBAR.LE, which waits until a scoreboard has few enough operations left.
struct CountedWait {
  uint8_t scoreboard;
  uint8_t left;
};
std::optional<CountedWait> CountedWaitOf(const Instruction& instruction);

// BRA on its guard alone.
bool IsPlainBranch(const Instruction& instruction);
// CALL.ABS, whose target the loader supplies.
bool IsAbsoluteCall(const Instruction& instruction);
// Its target is in the register Address().
bool IsIndirectCall(const Instruction& instruction);

// In order of cost.
enum class MatrixType : uint8_t { kEightBits, kSixteenBits, kTf32, kFp64 };

struct MatrixProduct {
  MatrixType type = MatrixType::kSixteenBits;
  bool asynchronous = false;  // wgmma and tcgen05, as against mma.sync.
  // A warp's. Exact for HMMA and HGMMA; for the others, that of the usual shape.
  double multiplications = 0;
};

std::optional<MatrixProduct> MatrixProductOf(const Instruction& instruction);
// wgmma.commit_group, which is a modifier of the group's last product.
bool EndsGroupOfProducts(const Instruction& instruction);
// wgmma.wait_group. It waits only for groups that have been ended.
bool WaitsForMatrixProducts(const Instruction& instruction);
// The same with a count of 0.
bool WaitsForAllMatrixProducts(const Instruction& instruction);

}  // namespace fpprobe::sass

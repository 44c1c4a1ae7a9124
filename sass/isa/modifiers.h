// The modifiers and operations that several readers and writers of machine code go by. Unlike the
// fields of word.h, each means something only in some instructions. They were found in the same
// way.
#pragma once

#include <cstdint>

#include "sass/isa/word.h"

namespace fpprobe::sass {
namespace bits {

// Of arithmetic. The flexible operand is the one in bits 32 to 63.
inline constexpr BitField kNegatesA{72, 1};
inline constexpr BitField kMagnitudeOfA{73, 1};
inline constexpr BitField kMagnitudeOfFlexible{62, 1};
inline constexpr BitField kNegatesFlexible{63, 1};
inline constexpr BitField kNegatesC{75, 1};
inline constexpr BitField kFlushToZero{80, 1};
inline constexpr BitField kFlushesAndZeroes{76, 1};  // .FMZ, which implies .FTZ.

inline constexpr BitField kBranchCondition{32, 2};   // BRA.U, BRA.DIV or BRA.CONV.
inline constexpr BitField kSpecialRegister{72, 8};   // S2R
inline constexpr BitField kTruthTable{72, 8};        // LOP3
inline constexpr BitField kComparison{76, 3};        // ISETP: a bit each for less, equal, greater.
inline constexpr BitField kShiftsRight{76, 1};       // SHF
inline constexpr BitField kTakesHighWord{80, 1};     // SHF and LEA
inline constexpr BitField kWarpgroupColumns{53, 5};  // HGMMA's N / 8 - 1.

// Of accesses to memory.
inline constexpr BitField kMemoryOffset{40, 24};  // Signed, and added to the address register.
inline constexpr BitField kMemoryOrder{77, 4};
inline constexpr BitField kSharedScale{78, 2};   // .X4, .X8 or .X16 on the address register.
inline constexpr BitField kLog2Matrices{72, 2};  // How many 8 by 8 matrices LDSM and STSM move.

}  // namespace bits

// Values of bits::kOperation that share an Opcode with others.
inline constexpr uint64_t kNarrowProductOperation = 0x024;  // IMAD
inline constexpr uint64_t kWideProductOperation = 0x025;    // IMAD.WIDE
inline constexpr uint64_t kHighProductOperation = 0x027;    // IMAD.HI
inline constexpr uint64_t kAbsoluteCallOperation = 0x143;   // CALL.ABS

// From Hopper on.
constexpr bool IsFloatAtomicOperation(uint64_t operation) {
  return operation == 0x1a2 || operation == 0x1a3 || operation == 0x1a6;
}

}  // namespace fpprobe::sass

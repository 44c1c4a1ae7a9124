// All that differs between the architectures that twins are made for. To add one, write a table
// like sm90.cc's and list it in FindTarget.
#pragma once

#include <cstdint>
#include <span>

#include "sass/isa/hardware.h"
#include "sass/isa/word.h"

namespace fpprobe::sass {

// These hold wherever instructions are 128 bits wide.
// The hardware keeps the top two registers of a thread's allotment for itself.
inline constexpr uint32_t kReservedRegisters = 2;
inline constexpr int kLongestStall = 15;

// The instructions that probes are made of. ops.h gives them their operands.
enum class Operation : uint8_t {
  kNop,
  kBranch,
  kMove,
  kSelect,
  kReadSpecial,
  kReadClock,
  kAdd,
  kMultiplyAdd,
  kMultiplyAddWide,
  kMinUnsigned,
  kLogic,
  kCompareUnsigned,
  kShiftLeft,
  kCountBits,
  kHighestBit,
  kVote,
  kShuffle,
  kMatch,
  kFloatAdd,
  kFloatAddImmediate,
  kFloatMultiplyAdd,
  kFloatMultiplyImmediate,
  kFloatMinImmediate,
  kWidenHalf,
  kKernelsOwn,  // Its operands are the whole word.
  kLoad64,
  kAtomicAdd64,
  kReadUniformPredicate,
  kStore,
  kStoreFour,
  kBranchIfAll,
  kBranchIfUniform,
  kToUniform,
  kReduce,
  kUniformAdd,
  kUniformAddThree,
  kUniformMultiply,
  kUniformLogic,
  kUniformShiftRight,
  kUniformCompare,
  kUniformSelect,
};

struct Target {
  // The instruction with all its operands zero, as nvdisasm -hex prints it.
  struct Encoding {
    Operation operation;
    Word word;
  };
  // Cycles from issue until any other instruction may read the result. Each is at least the
  // longest stall that ptxas leaves in such a case.
  struct Latencies {
    int result;
    int same_operation;  // When writer and reader are the same Operation, and so share a pipe.
    int fp64;
    int half;       // Arithmetic on 16 bits, and F2FP.
    int matrix;     // HMMA
    int predicate;  // As a guard, or in a branch or vote. As an operand it is like a result.
    int clock;
    int scoreboard;
    int cross_pipe;      // What an operand that is ready for one pipe may lack for another.
    int uniform;         // Between two instructions of the uniform datapath.
    int uniform_branch;  // From one of those to a branch on its predicate.
    int longest_stall_without_yield;
  };
  // A 64-bit address, and its halves as an instruction's immediate.
  struct Relocations {
    uint32_t address;
    uint32_t generic_address;
    uint32_t low_half;
    uint32_t high_half;
  };
  // In the kernel's own instructions.
  struct Fields {
    BitField has_descriptor;  // A global access's uniform register is no part of its address.
    BitField register_limit;  // Of setmaxnreg.
    BitField raises_limit;
  };

  Word Encode(Operation operation, Word operands) const;

  uint32_t architecture;
  std::span<const Encoding> encodings;
  Latencies latencies;
  Relocations relocations;
  Fields fields;
  // Where in the parameter bank the driver puts the generic address of the __constant__ bank.
  uint32_t constant_bank_address_offset;
  // And the extents of the block and of the grid, a word for each axis.
  uint32_t block_extents_offset;
  uint32_t grid_extents_offset;
};

const Target& Sm90Target();

// Null for an architecture without probes.
const Target* FindTarget(uint32_t architecture);

}  // namespace fpprobe::sass

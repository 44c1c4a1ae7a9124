// Hopper. Every encoding here has run on the hardware. That matters: some forms that nvdisasm
// accepts are illegal instructions.
#include <array>

#include "sass/rewrite/target.h"

namespace fpprobe::sass {
namespace {

constexpr auto kSm90Encodings = std::to_array<Target::Encoding>({
    {Operation::kNop, {0, 0x918}},
    {Operation::kBranch, {0, 0x947}},
    {Operation::kMove, {0xf00, 0x002}},
    {Operation::kSelect, {0, 0x007}},
    {Operation::kReadSpecial, {0, 0x919}},               // S2R
    {Operation::kReadClock, {0, 0x805}},                 // CS2R.32
    {Operation::kAdd, {0x7ffe000, 0x010}},               // IADD3
    {Operation::kMultiplyAdd, {0x78e0200, 0x024}},       // IMAD
    {Operation::kMultiplyAddWide, {0x78e0000, 0x025}},   // IMAD.WIDE.U32
    {Operation::kMinUnsigned, {0x3fe0000, 0x048}},       // VIMNMX.U32
    {Operation::kLogic, {0, 0x012}},                     // LOP3.LUT
    {Operation::kCompareUnsigned, {0x700070, 0x00c}},    // ISETP.U32
    {Operation::kShiftLeft, {0x10e00, 0x019}},           // SHF.L.W.U32.HI
    {Operation::kCountBits, {0, 0x309}},                 // POPC
    {Operation::kHighestBit, {0xe0000, 0x300}},          // FLO.U32
    {Operation::kVote, {0x100, 0x806}},                  // VOTE.ANY
    {Operation::kShuffle, {0xe0000, 0x1f00'0000'0589}},  // SHFL.IDX over all 32 lanes
    {Operation::kMatch, {0xe8000, 0x3a1}},               // MATCH.ANY
    {Operation::kFloatAdd, {0, 0x221}},
    {Operation::kFloatAddImmediate, {0, 0x421}},
    {Operation::kFloatMultiplyAdd, {0, 0x223}},
    {Operation::kFloatMultiplyImmediate, {0x400000, 0x820}},
    {Operation::kFloatMinImmediate, {0x3800000, 0x809}},       // FMNMX
    {Operation::kWidenHalf, {0x4100, 0x2000'0000'0000'0230}},  // HADD2.F32 to, -a, b.H0_H0
    {Operation::kKernelsOwn, {}},
    // Both address memory as [R.64+URZ], which needs none of the kernel's uniform registers.
    {Operation::kLoad64, {0xc1e8b00, 0x3f'0000'0981}},  // LDG.E.64.CONSTANT
    {Operation::kAtomicAdd64, {0xc10e53f, 0x98e}},      // REDG.E.ADD.64.STRONG.GPU
    // PLOP3.LUT to, PT, PT, PT, UP, 0x80, 0x0
    {Operation::kReadUniformPredicate, {0x3f0f008, 0x81c}},
    // STG.E and STG.E.128 to [R.U32+UR]
    {Operation::kStore, {0x8100900, 0x986}},
    {Operation::kStoreFour, {0x8100d00, 0x986}},
    {Operation::kBranchIfAll, {0, 0x1'0000'0947}},              // BRA.U
    {Operation::kBranchIfUniform, {0xb800000, 0x1'0000'0547}},  // BRA.U UP
    {Operation::kToUniform, {0xe0000, 0x2ca}},                  // R2UR
    {Operation::kReduce, {0, 0x3c4}},                           // REDUX
    {Operation::kUniformAdd, {0xff1e03f, 0x090}},               // UIADD3
    {Operation::kUniformAddThree, {0xff1e000, 0x090}},          // UIADD3
    {Operation::kUniformMultiply, {0xf8e023f, 0x0a4}},          // UIMAD
    {Operation::kUniformLogic, {0xf8e0000, 0x092}},             // ULOP3.LUT
    {Operation::kUniformShiftRight, {0x8011600, 0x3f00'0099}},  // USHF.R.U32.HI
    {Operation::kUniformCompare, {0xbf00070, 0x08c}},           // UISETP.U32
    {Operation::kUniformSelect, {0x8000000, 0x087}},            // USEL
});

}  // namespace

const Target& Sm90Target() {
  static constexpr Target kTarget = {
      .architecture = 90,
      .encodings = kSm90Encodings,
      .latencies = {.result = 6,
                    .same_operation = 4,
                    .fp64 = 15,
                    .half = 12,
                    .matrix = 40,
                    .predicate = 13,
                    .clock = 8,
                    .scoreboard = 2,
                    .cross_pipe = 3,
                    .uniform = 4,
                    .uniform_branch = 9,
                    .longest_stall_without_yield = 11},
      .relocations = {.address = 0x02,
                      .generic_address = 0x04,
                      .low_half = 0x38,
                      .high_half = 0x39},
      .fields = {.has_descriptor = {76, 1}, .register_limit = {32, 10}, .raises_limit = {73, 1}},
      .constant_bank_address_offset = 0xd0,
      .block_extents_offset = 0x0,
      .grid_extents_offset = 0xc,
  };
  return kTarget;
}

}  // namespace fpprobe::sass

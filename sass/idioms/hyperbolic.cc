// tanhf, erff, expm1f and log1pf are each a polynomial beside or around a few other steps, with no
// slow path. Each is known by constants that nothing else uses, and ends in a step of its own kind.
#include <algorithm>
#include <optional>

#include "sass/idioms/recognisers.h"
#include "sass/isa/float_bits.h"
#include "sass/isa/modifiers.h"

namespace fpprobe::sass::idioms {
namespace {

constexpr uint32_t kFunctionReach = 1024;
constexpr size_t kMostPolynomialSteps = 48;
constexpr uint32_t kTwiceLog2e = 0x4038aa3b;
constexpr uint32_t kTanhCoefficient = 0xbd563cae;  // -0.0523040
constexpr uint32_t kErfThreshold = 0x3f8060fe;     // 1.00296
constexpr uint32_t kExpm1Threshold = 0x3ed1eb85;   // 0.41
constexpr uint32_t kLog1pBias = 0xc0c00000;
constexpr uint32_t kMinusOne = fp32::kSign | fp32::kOne;

bool CopiesSign(const Listing& listing, uint32_t at) {
  return listing[at].opcode == Opcode::kLop3 && listing.HasConstant(at, {fp32::kSign});
}

// Follows `seeds` to the steps that `ends` picks, and makes a sequence of all that leads there.
template <typename Ends>
void AddPolynomial(Listing& listing, SequenceKind kind, const Positions& seeds, Ends ends) {
  const auto judge = [&](uint32_t at, Reads reads) {
    if (!reads.scratch) return Yield::kNotMember;
    return ends(at) ? Yield::kResult : Yield::kScratch;
  };
  const Trail trail = Follow(listing, seeds, seeds.front() + kFunctionReach, judge);
  if (trail.results.empty() || trail.members.size() > kMostPolynomialSteps) return;
  listing.Add({.kind = kind, .anchor = seeds.front()}, trail.members);
}

// Large arguments go through an exponential, and small ones through a polynomial in the square.
void AddTanh(Listing& listing, uint32_t scaling) {
  Positions seeds = {scaling};
  const std::optional<uint32_t> argument = listing.Producer(scaling, 0);
  const uint32_t begin = scaling - std::min(scaling, kFunctionReach);
  std::optional<uint32_t> square;
  for (uint32_t at = begin; at < std::min(listing.size(), scaling + kFunctionReach); ++at) {
    if (!listing.IsFree(at, Opcode::kFfma, kTanhCoefficient)) continue;
    const std::optional<uint32_t> factor = listing.Producer(at, 0);
    if (!factor || listing.Producer(*factor, 0) != argument) continue;
    square = factor;
    seeds.push_back(*factor);
    break;
  }
  // The polynomial's last step multiplies by the argument and adds it.
  AddPolynomial(listing, SequenceKind::kLibraryTanh, seeds, [&](uint32_t at) {
    return CopiesSign(listing, at) ||
           (square && listing[at].opcode == Opcode::kFfma && listing.Producer(at, 2) == argument);
  });
}

}  // namespace

void FindHyperbolicsAndKin(Listing& listing) {
  for (uint32_t at = 0; at < listing.size(); ++at) {
    if (listing.IsFree(at, Opcode::kFmul, kTwiceLog2e)) {
      // A program's own __expf(2 * x) has the same factor, but no sign to put back.
      if (listing[at].word.Get(bits::kMagnitudeOfA) != 0) AddTanh(listing, at);
    } else if (listing.IsFree(at, Opcode::kFsetp, kErfThreshold)) {
      AddPolynomial(listing, SequenceKind::kLibraryErf, {at},
                    [&](uint32_t step) { return CopiesSign(listing, step); });
    } else if (listing.IsFree(at, Opcode::kFsetp, kExpm1Threshold)) {
      AddPolynomial(listing, SequenceKind::kLibraryExp, {at},
                    [&](uint32_t step) { return listing.IsFree(step, Opcode::kFsel, kMinusOne); });
    } else if (listing.IsFree(at, Opcode::kIadd3, kLog1pBias) ||
               listing.IsFree(at, Opcode::kViadd, kLog1pBias)) {
      AddPolynomial(listing, SequenceKind::kLibraryLog, {at},
                    [&](uint32_t step) { return listing.IsFree(step, Opcode::kFfma, fp32::kLn2); });
    }
  }
}

}  // namespace fpprobe::sass::idioms

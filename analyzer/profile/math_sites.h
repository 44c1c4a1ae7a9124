// Which kind of division, root or transcendental function a kernel runs on each source line.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/model/run.h"
#include "analyzer/profile/source_lines.h"

namespace fpprobe::analyzer {

struct Program;

// Operations within a family stand in for each other: fast math turns a division into a reciprocal.
enum class MathFamily : uint8_t { kDivision, kRoot, kSinCos, kExponential };
enum class Precision : uint8_t { kApproximate, kIeee, kLibrary, kFp64 };

struct MathOperation {
  MathFamily family = MathFamily::kDivision;
  Precision precision = Precision::kApproximate;
  std::string_view name;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  friend auto operator<=>(const MathOperation&, const MathOperation&) = default;
};

const char* NameOf(Precision precision);

// The operation that an instruction is a part of.
std::optional<MathOperation> OperationAt(const Program& program, size_t index);

struct MathSite {
  MathOperation operation;
  SourceLine line;
  int copies = 0;     // In the code, which may be unrolled.
  double weight = 0;  // See Program::weights.
  // Operations by a thread in a launch; all 0 without counts.
  double executed = 0;
  double slow_trips = 0;
  double subnormal_trips = 0;  // Slow trips that subnormal values account for.
};

// `counts` may be null.
std::vector<MathSite> FindMathSites(const Program& program, const Counts* counts);

}  // namespace fpprobe::analyzer

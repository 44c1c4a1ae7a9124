#include "analyzer/profile/math_sites.h"

#include <algorithm>
#include <array>
#include <map>

#include "analyzer/profile/program.h"

namespace fpprobe::analyzer {
namespace {

std::optional<MathOperation> OperationOf(sass::SequenceKind kind) {
  using enum sass::SequenceKind;
  switch (kind) {
    case kIeeeDivision:
      return {{MathFamily::kDivision, Precision::kIeee, "division"}};
    case kIeeeReciprocal:
      return {{MathFamily::kDivision, Precision::kIeee, "reciprocal"}};
    case kIeeeRoot:
      return {{MathFamily::kRoot, Precision::kIeee, "square root"}};
    case kFp64Division:
      return {{MathFamily::kDivision, Precision::kFp64, "division"}};
    case kFp64Reciprocal:
      return {{MathFamily::kDivision, Precision::kFp64, "reciprocal"}};
    case kFp64Root:
      return {{MathFamily::kRoot, Precision::kFp64, "square root"}};
    case kFp64ReciprocalRoot:
      return {{MathFamily::kRoot, Precision::kFp64, "reciprocal root"}};
    case kLibrarySinCos:
      return {{MathFamily::kSinCos, Precision::kLibrary, "sin or cos"}};
    case kLibraryExp:
      return {{MathFamily::kExponential, Precision::kLibrary, "exp"}};
    case kLibraryLog:
      return {{MathFamily::kExponential, Precision::kLibrary, "log"}};
    case kLibraryPow:
      return {{MathFamily::kExponential, Precision::kLibrary, "pow"}};
    case kLibraryTanh:
      return {{MathFamily::kExponential, Precision::kLibrary, "tanh"}};
    case kLibraryErf:
      return {{MathFamily::kExponential, Precision::kLibrary, "erf"}};
    default:
      return std::nullopt;
  }
}

std::optional<MathOperation> OperationOf(sass::SpecialFunction function) {
  using enum sass::SpecialFunction;
  switch (function) {
    case kReciprocal:
      return {{MathFamily::kDivision, Precision::kApproximate, "division"}};
    case kRoot:
      return {{MathFamily::kRoot, Precision::kApproximate, "square root"}};
    case kReciprocalRoot:
      return {{MathFamily::kRoot, Precision::kApproximate, "reciprocal root"}};
    case kSin:
    case kCos:
      return {{MathFamily::kSinCos, Precision::kApproximate, "sin or cos"}};
    case kExp2:
      return {{MathFamily::kExponential, Precision::kApproximate, "exp"}};
    case kTanh:
      return {{MathFamily::kExponential, Precision::kApproximate, "tanh"}};
    case kLog2:
      return {{MathFamily::kExponential, Precision::kApproximate, "log"}};
    default:
      return std::nullopt;
  }
}

// One copy of a PTX operation has the values of all, so those of a line share them by their trips.
std::vector<double> SubnormalPtxOperands(const Program& program, const Counts& counts) {
  const auto trips = [&](const sass::Sequence& sequence) {
    return sequence.slow_entry ? counts.instructions[*sequence.slow_entry].threads : 0;
  };
  std::map<std::pair<sass::SequenceKind, SourceLine>, std::pair<double, double>> sums;
  for (const sass::Sequence& sequence : program.sequences.list) {
    auto& [inputs, all_trips] = sums[{sequence.kind, program.lines[sequence.anchor]}];
    inputs += counts.instructions[sequence.anchor].subnormal_inputs / counts.checked_launches;
    all_trips += trips(sequence);
  }
  std::vector<double> operands;
  for (const sass::Sequence& sequence : program.sequences.list) {
    const auto [inputs, all_trips] = sums[{sequence.kind, program.lines[sequence.anchor]}];
    operands.push_back(all_trips > 0 ? inputs * (trips(sequence) / all_trips) : 0);
  }
  return operands;
}

// For each sequence, how often a subnormal operand went in, in a launch.
std::vector<double> SubnormalOperands(const Program& program, const Counts& counts) {
  if (counts.has_ptx_values) return SubnormalPtxOperands(program, counts);
  const std::vector<sass::Sequence>& sequences = program.sequences.list;
  std::vector<double> operands(sequences.size());
  std::map<sass::SequenceKind, double> in_helpers;
  for (size_t i = 0; i < program.size() && counts.checked_launches > 0; ++i) {
    const sass::Role& role = program.sequences.roles[i];
    if (!role.reads_operands || !role.kind) continue;
    (role.sequence ? operands[*role.sequence] : in_helpers[*role.kind]) +=
        counts.instructions[i].subnormal_inputs / counts.checked_launches;
  }
  // A helper routine doesn't know its caller, so what it saw is shared out by calls.
  const auto calls = [&](const sass::Sequence& sequence) {
    return sequence.slow_entry ? counts.instructions[*sequence.slow_entry].threads : 0;
  };
  std::map<sass::SequenceKind, double> all_calls;
  for (const sass::Sequence& sequence : sequences) all_calls[sequence.kind] += calls(sequence);
  for (size_t i = 0; i < sequences.size(); ++i) {
    const sass::SequenceKind kind = sequences[i].kind;
    if (all_calls[kind] > 0)
      operands[i] += in_helpers[kind] * (calls(sequences[i]) / all_calls[kind]);
  }
  return operands;
}

}  // namespace

const char* NameOf(Precision precision) {
  static constexpr std::array kNames = {"approximate", "IEEE", "library", "FP64"};
  return kNames[static_cast<size_t>(precision)];
}

std::optional<MathOperation> OperationAt(const Program& program, size_t index) {
  const std::optional<sass::SequenceKind> kind = program.sequences.roles[index].kind;
  return kind ? OperationOf(*kind) : OperationOf(program.instructions[index].special_function);
}

std::vector<MathSite> FindMathSites(const Program& program, const Counts* counts) {
  std::map<std::pair<SourceLine, MathOperation>, MathSite> sites;
  const auto executions = [&](size_t index) {
    return counts != nullptr ? counts->instructions[index].threads / counts->launches : 0;
  };
  const auto add = [&](const MathOperation& operation, size_t index) -> MathSite& {
    MathSite& site = sites[{program.lines[index], operation}];
    site.operation = operation;
    site.line = program.lines[index];
    ++site.copies;
    site.weight += program.weights[index];
    site.executed += executions(index);
    return site;
  };
  for (size_t i = 0; i < program.size(); ++i) {
    if (!program.IsOwn(i) || !program.Reachable(i)) continue;
    if (const auto operation = OperationAt(program, i)) add(*operation, i);
  }
  const std::vector<sass::Sequence>& sequences = program.sequences.list;
  const std::vector<double> subnormal = counts != nullptr ? SubnormalOperands(program, *counts)
                                                          : std::vector<double>(sequences.size());
  for (size_t i = 0; i < sequences.size(); ++i) {
    const std::optional<MathOperation> operation = OperationOf(sequences[i].kind);
    if (!operation) continue;
    MathSite& site = add(*operation, sequences[i].anchor);
    const double trips = sequences[i].slow_entry ? executions(*sequences[i].slow_entry) : 0;
    site.slow_trips += trips;
    // What sends a sine down its slow path is a huge angle, never a tiny one.
    if (operation->family != MathFamily::kSinCos) {
      site.subnormal_trips += std::min(trips, subnormal[i]);
    }
  }
  std::vector<MathSite> list;
  list.reserve(sites.size());
  for (const auto& [key, site] : sites) list.push_back(site);
  return list;
}

}  // namespace fpprobe::analyzer

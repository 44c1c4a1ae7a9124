// What detectors produce: facts, prices and remedies, and no sentence.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "analyzer/callers/caller.h"
#include "analyzer/causes/cause_id.h"
#include "analyzer/causes/terms.h"
#include "analyzer/match/processes.h"
#include "analyzer/profile/workload.h"

namespace fpprobe::analyzer {

// What a fact rests on. The first three are those of Basis.
enum class Grounds : uint8_t {
  kStatic,
  kSampled,
  kExecuted,
  kRecorded,
  kModelled,
  kGuessed,
  kTimed
};

inline Grounds GroundsOf(Basis basis) { return static_cast<Grounds>(basis); }

// Unknown, a number, a yes or no, a name, or the extent of a grid or block.
using Value = std::variant<std::monostate, double, bool, std::string, Shape::Extent>;

template <typename T>
Value ValueOf(const T& value) {
  if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
    return static_cast<double>(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? ValueOf(*value) : Value();
  } else {
    return value;
  }
}

struct Fact {
  Metric metric = {};
  // The fast side's and the slow side's, until Orient() makes them a's and b's. Absent for a side
  // that the fact isn't about.
  Sides<std::optional<Value>> values;
  Grounds grounds = Grounds::kRecorded;
  std::string subject;  // Which opcode, function or variable, where the metric has several.

  friend bool operator==(const Fact&, const Fact&) = default;
};

// About the slow side, or the only one.
template <typename T>
Fact SlowFact(Metric metric, const T& value, Grounds grounds = Grounds::kRecorded,
              std::string subject = "") {
  return {metric, {std::nullopt, ValueOf(value)}, grounds, std::move(subject)};
}

// What facts are taken from: both sides of a change, or the one side of a finding.
template <typename Side>
struct Witnesses {
  const Side& slow;
  const Side* fast = nullptr;

  template <typename Measure>
  Fact Of(Metric metric, Measure measure, Grounds grounds = Grounds::kRecorded,
          std::string subject = "") const {
    Fact fact = SlowFact(metric, measure(slow), grounds, std::move(subject));
    if (fast != nullptr) fact.values[0] = ValueOf(measure(*fast));
    return fact;
  }

  template <typename Predicate>
  bool Any(Predicate holds) const {
    return holds(slow) || (fast != nullptr && holds(*fast));
  }
};

// All that is known of a cause or a finding.
struct Diagnosis {
  Symptom symptom = {};
  std::vector<Fact> facts;
  std::vector<Remedy> remedies;
  std::vector<SourceLine> source;
  std::string subject;       // The function or rank that the title names.
  std::optional<Part> when;  // The stretch of the run, for time on the host.
  std::vector<Symptom> effects;
  std::vector<Caller> callers;       // On the slow side: see Blame.
  bool is_framework_change = false;  // See causes/framework/rules.h.

  // Causes of one id are told as one, unless they differ in this.
  Symptom Apart() const { return is_framework_change ? symptom : Symptom::kCount; }
};

inline void Orient(size_t slow_side, std::vector<Fact>& facts) {
  if (slow_side == 1) return;
  for (Fact& fact : facts) std::swap(fact.values[0], fact.values[1]);
}

enum class Confidence : uint8_t { kLow, kMedium, kHigh };

// A cause's bid for a part of the time that was lost. A claim on a kernel is for one launch.
struct Claim {
  Diagnosis diagnosis;
  Confidence confidence = Confidence::kMedium;  // By its evidence. The resolver may lower it.

  double price_ns = 0;  // What it costs, as measured or modelled.
  bool modelled = false;
  // The price is the time that warps were seen to wait longer. It is as rough as a modelled one,
  // since one wait takes the place of another, but it comes before those.
  bool timed = false;
  // The most that it can cost. It gets more than its price only out of time that nobody priced.
  double bound_ns = 0;
  // What it would cost if something that wasn't measured were so. That counts only if it fits.
  double guess_ns = 0;
  // How far a change can reach whose cost nothing tells. It gets only what all others leave.
  double reach_ns = 0;

  Spending spending;  // The instructions that the price is for.
  // It makes the compiler or the library write the whole kernel in another way.
  bool rewrites = false;
  // For a claim on whatever instructions no other claim is for: what the model expects of the whole
  // change, waits included. Its price and its spending are then those of all added instructions.
  std::optional<double> forecast_ns;
};

// A fact about one side, whatever it costs.
struct Observation {
  Diagnosis diagnosis;
  double share = 0;  // A rough part of the kernel's or side's time, by which findings are ranked.
  bool share_is_gain = true;  // It estimates what the remedy would save.
};

// Why something is not the cause.
struct Acquittal {
  enum class Reason : uint8_t {
    kAbsent,
    kHarmless,
    kUnchanged,
    kTooLittle,
    kByItsFigures,
    kNoGain,
    kLittleGain
  };

  Symptom symptom = {};
  Reason reason = Reason::kByItsFigures;
  std::vector<Fact> facts;
};

}  // namespace fpprobe::analyzer

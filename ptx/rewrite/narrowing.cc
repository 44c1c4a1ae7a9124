#include "ptx/rewrite/narrowing.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>
#include <set>

#include "ptx/flow/uses.h"
#include "ptx/rewrite/contraction.h"
#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

// The indices of the operands that are doubles. Empty if the instruction has no form in FP32.
std::vector<size_t> DoubleOperands(const Statement& instruction) {
  const std::vector<std::string_view> types = TypesOf(instruction);
  const size_t count = instruction.operands.size();
  std::vector<size_t> doubles;
  if (instruction.Is("cvt") && types.size() == 2 && count == 2) {
    for (const size_t i : {0, 1}) {
      if (types[i] == "f64") doubles.push_back(i);
      if (IsFloatType(types[i]) && !IsIn(types[i], "f32 f64")) return {};
    }
    return doubles;
  }
  // Newer compilers move and choose doubles as bits. Those of the library's bit tricks have braces.
  if (!IsOfType(instruction, instruction.Is("mov") ? "f64 b64" : "f64") || count < 2 ||
      instruction.Has("approx")) {
    return {};
  }
  if (instruction.Is("setp") && count >= 3) return {1, 2};
  if (instruction.Is("selp") && count == 4) return {0, 1, 2};
  if (instruction.Is("mov add sub mul fma div rcp sqrt abs neg min max copysign")) {
    for (size_t i = 0; i < count; ++i) doubles.push_back(i);
  }
  return doubles;
}

bool IsConversionTo(const Statement& instruction, std::string_view type) {
  const std::vector<std::string_view> types = TypesOf(instruction);
  return instruction.Is("cvt") && types.size() == 2 && types[0] == type;
}

// A conversion to a double from what isn't one.
bool IsPromotion(const Statement& instruction) {
  return DoubleOperands(instruction) == std::vector<size_t>{0};
}

// Not so for one that float can't hold, or for 2^-64 * pi/2, with which sinf and its like reduce a
// large argument.
bool SuitsFloat(double literal) {
  const double size = std::abs(literal);
  return size != 0x1.921fb54442d19p-64 &&
         (size == 0 || !std::isfinite(size) ||
          (size >= std::numeric_limits<float>::min() && size <= std::numeric_limits<float>::max()));
}

// One that was computed for FP64, and not a decimal of a few digits.
bool NeedsEveryDigit(double literal) {
  constexpr ptrdiff_t kLeastDigits = 15;
  std::array<char, 32> text;
  char* end =
      std::to_chars(text.begin(), text.end(), std::abs(literal), std::chars_format::scientific).ptr;
  return std::find(text.begin(), end, 'e') - text.begin() > kLeastDigits;
}

class Webs {
 public:
  explicit Webs(const Function& function) : function_(function), uses_(function) {
    std::vector<Web> webs;
    std::vector<bool> seen(function.body.size());
    for (size_t i = 0; i < seen.size(); ++i) {
      const Statement& each = function.body[i];
      if (!seen[i] && each.Has("f64") && !IsLeaf(i)) webs.push_back(Grow(i, seen));
    }
    std::set<std::string_view> stay_wide;
    for (const Web& web : webs) {
      if (web.blocked) stay_wide.insert(web.promoted.begin(), web.promoted.end());
    }
    // The library's FP64 functions also compare and round their argument on the side.
    for (Web& web : webs) {
      const bool beside_wide = std::ranges::any_of(web.promoted, [&](std::string_view name) {
        return stay_wide.contains(name) ||
               std::ranges::any_of(uses_.Readers(name), [&](size_t reader) {
                 return DoubleOperands(function.body[reader]).empty();
               });
      });
      if (!web.blocked && (web.gives_float || (!web.promoted.empty() && !beside_wide))) {
        std::ranges::sort(web.members);
        narrowable_.push_back(std::move(web.members));
      }
    }
  }

  const Uses& uses() const { return uses_; }
  // The instructions of each.
  const std::vector<std::vector<size_t>>& narrowable() const { return narrowable_; }

  // Webs may share a promoted value or a literal, so these belong to none.
  bool IsLeaf(size_t index) const {
    const Statement& each = function_.body[index];
    return !each.operands.empty() && uses_.SoleWriter(each.operands[0]) == index &&
           (IsPromotion(each) || (each.Is("mov") && uses_.Constant(each.operands[0])));
  }

 private:
  struct Web {
    std::vector<size_t> members;
    std::vector<std::string_view> promoted;
    std::set<double> long_literals;
    bool blocked = false;
    bool gives_float = false;
  };

  Web Grow(size_t first, std::vector<bool>& seen) const {
    Web web{.members = {first}};
    seen[first] = true;
    for (size_t next = 0; next < web.members.size(); ++next) {
      const Statement& member = function_.body[web.members[next]];
      const std::vector<size_t> doubles = DoubleOperands(member);
      web.blocked |= doubles.empty();
      web.gives_float |= IsConversionTo(member, "f32");
      for (const size_t i : doubles) Follow(member.operands[i], web, seen);
    }
    // A few of the library's FP64 functions, such as erf, are only a long polynomial.
    constexpr size_t kLibraryTerms = 12;
    web.blocked |= web.long_literals.size() >= kLibraryTerms;
    return web;
  }

  void Follow(std::string_view operand, Web& web, std::vector<bool>& seen) const {
    if (const std::optional<double> literal = uses_.Constant(operand)) {
      web.blocked |= !SuitsFloat(*literal);
      if (NeedsEveryDigit(*literal)) web.long_literals.insert(*literal);
      return;
    }
    const std::span<const size_t> writers = uses_.Writers(operand);
    if (writers.empty() || function_.Register(operand) == nullptr) {
      web.blocked = true;
    } else if (IsLeaf(writers[0])) {
      web.promoted.push_back(operand);
    } else {
      for (const std::span<const size_t> others : {writers, uses_.Readers(operand)}) {
        for (const size_t other : others) {
          // What has no form in FP32 may touch several webs, and joins none.
          if (DoubleOperands(function_.body[other]).empty()) {
            web.blocked = true;
          } else if (!seen[other]) {
            seen[other] = true;
            web.members.push_back(other);
          }
        }
      }
    }
  }

  const Function& function_;
  const Uses uses_;
  std::vector<std::vector<size_t>> narrowable_;
};

std::vector<size_t> FindPromoted(const Function& function, const BuildStyle&) {
  const Webs webs(function);
  std::vector<size_t> sites;
  for (const std::vector<size_t>& web : webs.narrowable()) {
    const size_t before = sites.size();
    std::ranges::copy_if(web, std::back_inserter(sites),
                         [&](size_t i) { return !function.body[i].Is("mov cvt"); });
    if (sites.size() == before) sites.push_back(web.back());
  }
  std::ranges::sort(sites);
  return sites;
}

class Narrower {
 public:
  Narrower(Function& function, const BuildStyle& style)
      : function_(function), original_(function), webs_(original_), style_(style) {}

  void Narrow(const std::vector<size_t>& sites) {
    for (const std::vector<size_t>& web : webs_.narrowable()) {
      if (std::ranges::any_of(web,
                              [&](size_t i) { return std::ranges::binary_search(sites, i); })) {
        for (const size_t member : web) function_.body[member] = InFloat(original_.body[member]);
      }
    }
    function_.Splice(std::move(before_));
    RemoveLeftovers();
    // A sum may now meet a product that a conversion had kept from it.
    FuseAsNvvmDoes(function_, InstructionsWhere(function_, [&](const Statement& each) {
                     return std::ranges::any_of(each.operands, [&](const std::string& operand) {
                       return touched_.contains(operand);
                     });
                   }));
  }

 private:
  Statement InFloat(Statement instruction) {
    const bool only_widens = instruction.Is("cvt") && instruction.Has("f32");
    for (const size_t i : DoubleOperands(instruction)) {
      instruction.operands[i] = FloatFor(instruction.operands[i]);
    }
    for (std::string& modifier : instruction.modifiers) {
      if (IsIn(modifier, "f64 b64")) modifier = "f32";
    }
    if (only_widens) {
      instruction.Spell("mov.f32");
    } else if (style_.flushes && !instruction.Is("mov selp copysign") && !instruction.Has("ftz") &&
               !(instruction.Is("cvt") && instruction.Has("rn rz rm rp"))) {
      AddFlush(instruction);
    }
    if (instruction.Is("div rcp") ? style_.approximate_division
                                  : instruction.Is("sqrt") && style_.approximate_root) {
      const bool full = instruction.Is("div") && !style_.fast_math;
      std::ranges::replace(instruction.modifiers, std::string("rn"), full ? "full" : "approx");
    }
    return instruction;
  }

  std::string FloatFor(const std::string& operand) {
    if (const std::optional<double> literal = webs_.uses().Constant(operand)) {
      return FloatLiteral(static_cast<float>(*literal));
    }
    if (const auto found = floats_.find(operand); found != floats_.end()) return found->second;
    std::string narrow = floats_[operand] = function_.NewRegister("f32");
    touched_.insert(narrow);
    // The promotion stays for the webs that do.
    const size_t writer = webs_.uses().Writers(operand)[0];
    if (webs_.IsLeaf(writer)) before_[writer].push_back(InFloat(original_.body[writer]));
    return narrow;
  }

  // Removes the promotions that nothing reads any more, and the moves that conversions became.
  void RemoveLeftovers() {
    const Uses uses(function_);
    std::map<std::string, std::string, std::less<>> same_as;
    const auto resolve = [&](std::string_view name) {
      const auto found = same_as.find(name);
      return found == same_as.end() ? std::nullopt : std::optional(found->second);
    };
    std::vector<size_t> removed;
    for (size_t i = 0; i < function_.body.size(); ++i) {
      const Statement& each = function_.body[i];
      if (each.operands.size() != 2 || uses.SoleWriter(each.operands[0]) != i) continue;
      const std::string& result = each.operands[0];
      const std::string source = resolve(each.operands[1]).value_or(each.operands[1]);
      if (floats_.contains(result) && uses.Readers(result).empty()) {
        removed.push_back(i);
      } else if (each.Is("mov") && (touched_.contains(result) || touched_.contains(source)) &&
                 uses.SoleWriter(source).value_or(i) < i && IsOnlyReadAfter(uses, result, i)) {
        same_as[result] = source;
        touched_.insert(source);
        removed.push_back(i);
      }
    }
    for (const size_t i : removed) function_.body[i].kind = Statement::kRemoved;
    function_.Splice();
    for (Statement& each : function_.body) {
      for (std::string& operand : each.operands) operand = Renamed(operand, resolve);
    }
  }

  // Otherwise the copy may hold the value of a loop's previous turn.
  static bool IsOnlyReadAfter(const Uses& uses, std::string_view name, size_t index) {
    return std::ranges::all_of(uses.Readers(name), [&](size_t reader) { return reader > index; });
  }

  Function& function_;
  const Function original_;
  const Webs webs_;
  const BuildStyle& style_;
  std::map<std::string, std::string> floats_;
  // The registers that narrowed instructions read or write.
  std::set<std::string> touched_;
  std::map<size_t, std::vector<Statement>> before_;
};

void Narrow(Function& function, const std::vector<size_t>& sites, const Extent&,
            const BuildStyle& style) {
  Narrower(function, style).Narrow(sites);
}

}  // namespace

const Pass kNarrowingPass{FindPromoted, Narrow};

}  // namespace fpprobe::ptx

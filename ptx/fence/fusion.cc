#include "ptx/fence/fusion.h"

#include <algorithm>
#include <set>

#include "ptx/flow/control_flow.h"
#include "ptx/flow/uses.h"
#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

bool IsFree(const Statement& each, WordList opcodes) {
  return each.Is(opcodes) && IsSumOrProduct(each) && !HasRounding(each) && !each.Has("f32x2") &&
         each.guard.empty();
}

// ptxas makes branches of guards and of exact divisions and roots before it fuses.
bool BreaksBlock(const Statement& each) {
  return EndsBlock(each) || !each.guard.empty() || each.Is("call") ||
         (each.Is("div rcp sqrt") && HasRounding(each));
}

class Fusion {
 public:
  explicit Fusion(Function& function) : function_(function), uses_(function) {
    Place place;
    for (const Statement& each : function.body) {
      if (each.kind == Statement::kLabel && function.locals.contains(each.text)) ++place.block;
      places_.push_back(place);
      if (BreaksBlock(each)) ++place.block;
      if (MayWriteGlobalMemory(each)) ++place.stores;
    }
  }

  // Of a sum's two products ptxas takes the one with fewer readers, or else the first.
  void Run(bool all) {
    std::map<size_t, std::vector<Statement>> before;
    std::map<size_t, Statement> fused;
    for (size_t i = 0; i < function_.body.size(); ++i) {
      if (!IsFree(function_.body[i], "add sub")) continue;
      std::optional<Term> term = TermOf(i, 1);
      std::optional<Term> other = TermOf(i, 2);
      if (!term || (other && other->readers < term->readers)) std::swap(term, other);
      if (other && other->product != term->product) needed_.insert(other->product);
      if (term && (all || term->crosses_store)) fused[i] = Fused(i, *term, before);
    }
    for (auto& [index, statement] : fused) function_.body[index] = std::move(statement);
    function_.Splice(std::move(before));
  }

 private:
  struct Place {
    size_t block = 0;
    size_t stores = 0;
  };
  // An operand of a sum that is a product, which only sums of its block read.
  struct Term {
    size_t side = 0;
    size_t product = 0;
    bool negated = false;
    size_t readers = 0;
    bool crosses_store = false;
  };

  std::optional<Term> TermOf(size_t sum, size_t side) const {
    const std::vector<Statement>& body = function_.body;
    std::optional<size_t> writer = uses_.SoleWriter(body[sum].operands[side]);
    const bool negated = writer && body[*writer].Is("neg");
    if (negated) writer = uses_.SoleWriter(body[*writer].operands.back());
    if (!writer || !IsFree(body[*writer], "mul") || needed_.contains(*writer) ||
        body[*writer].Has("sat") || body[*writer].Has("ftz") != body[sum].Has("ftz")) {
      return std::nullopt;
    }
    Term term{.side = side, .product = *writer, .negated = negated};
    const auto counts = [&](size_t reader) {
      ++term.readers;
      term.crosses_store |= places_[reader].stores != places_[*writer].stores;
      return IsFree(body[reader], "add sub") && reader > *writer &&
             places_[reader].block == places_[*writer].block;
    };
    for (const size_t reader : uses_.Readers(body[*writer].operands[0])) {
      const bool only_sums =
          body[reader].Is("neg")
              ? std::ranges::all_of(uses_.Readers(body[reader].operands[0]), counts)
              : counts(reader);
      if (!only_sums) return std::nullopt;
    }
    return term;
  }

  Statement Fused(size_t index, const Term& term,
                  std::map<size_t, std::vector<Statement>>& before) {
    Statement sum = function_.body[index];
    const Statement& product = function_.body[term.product];
    const std::string type(TypesOf(sum)[0]);
    const std::string bits = "b" + std::to_string(8 * BytesOf(type));
    // A factor is copied beside the product, where it still has its value.
    const auto copy = [&](size_t at, const std::string& operand, bool negate) {
      std::string held = function_.NewRegister(bits);
      before[at].push_back(
          Instruction(negate ? "neg." + type : "mov." + bits, {held, operand}, sum));
      return held;
    };
    const bool subtracts = sum.Is("sub");
    sum.operands = {
        sum.operands[0],
        copy(term.product, product.operands[1], term.negated != (subtracts && term.side == 2)),
        copy(term.product, product.operands[2], false),
        copy(index, sum.operands[3 - term.side], subtracts && term.side == 1)};
    sum.opcode = "fma";
    AddRounding(sum);
    return sum;
  }

  Function& function_;
  const Uses uses_;
  std::vector<Place> places_;
  // The products that a sum has taken rounded.
  std::set<size_t> needed_;
};

}  // namespace

void FuseAcrossStores(Function& function) { Fusion(function).Run(/*all=*/false); }

void FuseAsPtxasWould(Function& function) {
  Fusion(function).Run(/*all=*/true);
  const Uses uses(function);
  const auto is_removed = [&](size_t index) {
    return function.body[index].kind == Statement::kRemoved;
  };
  for (size_t i = function.body.size(); i-- > 0;) {
    Statement& each = function.body[i];
    if ((IsFree(each, "mul") || (each.Is("neg") && !each.operands.empty())) &&
        std::ranges::count(function.results, each.operands[0]) == 0 &&
        uses.SoleWriter(each.operands[0]) == i &&
        std::ranges::all_of(uses.Readers(each.operands[0]), is_removed)) {
      each.kind = Statement::kRemoved;
    }
  }
  function.Splice();
}

}  // namespace fpprobe::ptx

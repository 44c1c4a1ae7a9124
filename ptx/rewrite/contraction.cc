#include "ptx/rewrite/contraction.h"

#include <algorithm>

#include "ptx/flow/control_flow.h"
#include "ptx/flow/uses.h"
#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

// Compilers write 2 * x as x + x.
bool IsProduct(const Statement& instruction) {
  return IsSumOrProduct(instruction) && !instruction.Has("rz rm rp sat") &&
         (instruction.Is("mul") ||
          (instruction.Is("add") && instruction.operands[1] == instruction.operands[2]));
}

bool IsSum(const Statement& instruction) {
  return IsSumOrProduct(instruction) && !instruction.Has("rz rm rp") && !instruction.Is("mul");
}

// The math library takes a product's rounding error with fma(a, b, -(a * b)), and needs it rounded.
bool KeepsItsError(const Function& function, const Uses& uses, const Statement& product) {
  const auto repeats_it = [&](size_t index) {
    const Statement& each = function.body[index];
    return each.Is("fma") && each.operands.size() == 4 &&
           std::minmax(each.operands[1], each.operands[2]) ==
               std::minmax(product.operands[1], product.operands[2]);
  };
  return std::ranges::any_of(uses.Readers(product.operands[0]), [&](size_t index) {
    const Statement& reader = function.body[index];
    return reader.Is("neg") && std::ranges::any_of(uses.Readers(reader.operands[0]), repeats_it);
  });
}

// The products that `sum` could take in.
std::vector<size_t> ProductsOf(const Function& function, const Uses& uses, const Statement& sum) {
  std::vector<size_t> products;
  if (!IsSum(sum)) return products;
  for (const std::string& operand : {sum.operands[1], sum.operands[2]}) {
    std::optional<size_t> writer = uses.SoleWriter(operand);
    if (writer && function.body[*writer].Is("neg")) {
      writer = uses.SoleWriter(function.body[*writer].operands.back());
    }
    if (writer && IsProduct(function.body[*writer]) &&
        !KeepsItsError(function, uses, function.body[*writer])) {
      products.push_back(*writer);
    }
  }
  return products;
}

std::vector<size_t> FindUnfused(const Function& function, const BuildStyle& style) {
  if (!style.unfused) return {};
  const Uses uses(function);
  return InstructionsWhere(function, [&](const Statement& each) {
    return each.Has("rn") && !ProductsOf(function, uses, each).empty();
  });
}

void Contract(Function& function, const std::vector<size_t>& sites, const Extent& extent,
              const BuildStyle&) {
  const Uses uses(function);
  // Unrolling, which ptxas does too, brings more products and sums together.
  for (Statement& each : function.body) {
    const bool is_free = IsSum(each) || (IsProduct(each) && !KeepsItsError(function, uses, each));
    if (is_free && extent.Covers(each)) std::erase(each.modifiers, "rn");
  }
  for (const size_t site : sites) {
    for (const size_t product : ProductsOf(function, uses, function.body[site])) {
      std::erase(function.body[product].modifiers, "rn");
    }
  }
  FuseAsNvvmDoes(function, sites);
}

class Fuser {
 public:
  explicit Fuser(Function& function) : function_(function), uses_(function), flow_(function) {}

  // It tries a sum's first operand first.
  void Fuse(size_t index) {
    Statement& sum = function_.body[index];
    if (!IsPlainAddition(sum) || !IsSum(sum)) return;
    for (const size_t side : {1, 2}) {
      const std::optional<size_t> product = uses_.SoleWriter(sum.operands[side]);
      if (!product || !MayTakeIn(index, *product)) continue;
      const Statement& factors = function_.body[*product];
      const std::string type = sum.modifiers.back();
      const std::string two = type == "f32" ? FloatLiteral(2) : "0d4000000000000000";
      sum.operands = {sum.operands[0], Held(*product, factors.operands[1], type),
                      factors.Is("add") ? two : Held(*product, factors.operands[2], type),
                      sum.operands[3 - side]};
      sum.opcode = "fma";
      AddRounding(sum);
      return;
    }
  }

  void Finish() { function_.Splice(std::move(before_)); }

 private:
  static bool IsPlainAddition(const Statement& each) {
    return each.Is("add") && IsOfType(each, "f32 f64") && !HasRounding(each);
  }

  // It takes in a product of the same block that only a few additions read.
  bool MayTakeIn(size_t sum, size_t index) const {
    constexpr size_t kMostReaders = 4;
    const Statement& product = function_.body[index];
    if (!IsProduct(product) || HasRounding(product) || index > sum ||
        flow_.BlockOf(index) != flow_.BlockOf(sum)) {
      return false;
    }
    size_t readers = 0;
    for (const size_t each : uses_.Readers(product.operands[0])) {
      const Statement& reader = function_.body[each];
      if (reader.Is("fma") && std::ranges::count(reader.operands, product.operands[0]) == 0)
        continue;
      if (!IsPlainAddition(reader)) return false;
      ++readers;
    }
    return readers <= kMostReaders;
  }

  // A factor as it is at the product, in case it is written again before the sum.
  std::string Held(size_t product, const std::string& factor, const std::string& type) {
    if (uses_.Writers(factor).size() <= 1) return factor;
    std::string copy = function_.NewRegister(type);
    before_[product].push_back(Instruction("mov." + type, {copy, factor}, function_.body[product]));
    return copy;
  }

  Function& function_;
  const Uses uses_;
  const ControlFlow flow_;
  std::map<size_t, std::vector<Statement>> before_;
};

}  // namespace

const Pass kContractionPass{FindUnfused, Contract};

void FuseAsNvvmDoes(Function& function, const std::vector<size_t>& sums) {
  Fuser fuser(function);
  // It works from the last sum to the first.
  std::for_each(sums.rbegin(), sums.rend(), [&](size_t sum) { fuser.Fuse(sum); });
  fuser.Finish();
}

}  // namespace fpprobe::ptx

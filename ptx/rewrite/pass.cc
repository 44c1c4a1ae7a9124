#include "ptx/rewrite/pass.h"

#include "ptx/text/instruction.h"

namespace fpprobe::ptx {

BuildStyle StyleOf(const Module& module) {
  // The math library has a few instructions that flush in every build, and a few in none.
  int flush_votes = 0;
  for (const Function& function : module.functions) {
    for (const Statement& each : function.body) {
      if ((each.Is("add sub mul fma") && IsOfType(each, "f32")) ||
          (each.Is("cvt") && each.Has("f32") && each.Has("f64"))) {
        flush_votes += each.Has("ftz") ? 1 : -1;
      }
    }
  }
  const auto has = [&](WordList opcodes, WordList modifiers) {
    return module.AnyInstruction([&](const Statement& each) {
      return each.Is(opcodes) && IsOfType(each, "f32") && each.Has(modifiers);
    });
  };
  // Inline PTX, as in CUB's reductions, adds under a guard whatever the flags are.
  const bool fuses = module.AnyInstruction([](const Statement& each) {
    return IsSumOrProduct(each) && each.Has("f32 f64") && !HasRounding(each) && each.guard.empty();
  });
  BuildStyle style{.flushes = flush_votes > 0, .unfused = !fuses};
  if (!has("div rcp", "rn")) {
    style.fast_math = style.flushes && has("div", "approx") && !has("div", "full");
    style.approximate_division = style.fast_math || has("div", "full");
  }
  style.approximate_root = !has("sqrt", "rn") && (style.fast_math || has("sqrt", "approx"));
  return style;
}

}  // namespace fpprobe::ptx

// Where a program was when it called CUDA. The texts are printable, and lie in `Site::texts`.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace fpprobe::analyzer {

struct StackFrame {
  std::string_view module;
  std::string_view build_id;
  uint64_t offset = 0;  // 0 if only the function is known.
  std::string_view symbol;
};

struct ScriptFrame {
  std::string_view file;
  std::string_view function;
  uint32_t line = 0;  // 0 if unknown.
};

using SiteTexts = std::set<std::string, std::less<>>;

// See CallSite in the schema. Of several samples that disagree, it has what they share.
struct Site {
  std::shared_ptr<const SiteTexts> texts;
  std::vector<StackFrame> frames;  // Innermost first, as are the next two.
  std::vector<ScriptFrame> python;
  std::vector<ScriptFrame> forward;
  std::vector<std::string_view> operators;  // Outermost first, as are the next.
  std::vector<std::string_view> ranges;
  bool is_backward = false;
  std::string_view backward_step;
};

// The launches of one kernel, or the transfers by one route, that came from one site.
struct SiteTotals {
  std::shared_ptr<const Site> site;
  double count = 0;
  double ns = 0;
  double in_graphs = 0;
  // Those before and after the measured steps.
  double outside_count = 0;
  double outside_ns = 0;
};

}  // namespace fpprobe::analyzer

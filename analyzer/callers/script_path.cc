#include "analyzer/callers/script_path.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

namespace fpprobe::analyzer {
namespace {

bool TextHas(std::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

// The path from the package's own folder on. Empty for a file that is in no installed package.
std::string_view PathInPackages(std::string_view file) {
  static const RE2 kInstalled(R"(.*(?:^|/)(?:site|dist)-packages/(.*))");
  // A framework that runs from its checkout is told by its own folders.
  static const RE2 kCheckedOut(
      R"((?:^|/)((?:torch/(?:nn|optim|autograd|cuda|utils|_\w+)|triton/(?:runtime|backends)|)"
      R"(cupy/_\w+|numba/(?:cuda|core)|jax/_src)[/.].*))");
  re2::StringPiece rest;
  const re2::StringPiece whole(file.data(), file.size());
  if (!RE2::PartialMatch(whole, kInstalled, &rest)) RE2::PartialMatch(whole, kCheckedOut, &rest);
  return {rest.data(), rest.size()};
}

ScriptFile ClassifyFile(std::string_view file) {
  using enum ScriptFile::Kind;
  using enum Framework;
  static constexpr auto kFrameworks = std::to_array<std::pair<std::string_view, Framework>>({
      {"torch", kPyTorch},
      {"cupy", kCuPy},
      {"cupyx", kCuPy},
      {"jax", kJax},
      {"jaxlib", kJax},
      {"flax", kJax},
      {"numba", kNumba},
      {"numba_cuda", kNumba},
  });
  // Compilers of kernels, test runners, shells and parsers of command lines.
  static const RE2 kLauncher(
      R"(^(?:triton|cuda|numpy|_?pytest\w*|pluggy|xdist|execnet|IPython|ipykernel\w*|tornado|)"
      R"(traitlets|click|typer|hydra|absl|fire|wrapt|decorator|fpprobe\w*)[/.])");
  static const RE2 kInterpreters(R"(^<frozen |(?:^|/)lib(?:64)?/python\d[\d.t]*/|/bin/py\.?test$)");
  static const RE2 kGenerated(R"((?:^|/)torchinductor[^/]*/|^<eval_with_key>|/inductor_cache/)");
  if (TextHas(file, kGenerated)) return {kPlumbing, kPyTorch, false, /*is_generated=*/true};
  const std::string_view inner = PathInPackages(file);
  if (inner.empty()) return {TextHas(file, kInterpreters) ? kPlumbing : kUsers};
  const auto* known = std::ranges::find(kFrameworks, inner.substr(0, inner.find('/')),
                                        &std::pair<std::string_view, Framework>::first);
  if (known == kFrameworks.end()) return {TextHas(inner, kLauncher) ? kPlumbing : kPackage};
  return {kPlumbing, known->second, inner.starts_with("torch/optim/"),
          inner.starts_with("torch/_inductor/output_code")};
}

const ScriptFile& FileNamed(std::string_view name, ScriptFiles& files) {
  const auto [entry, is_new] = files.try_emplace(name);
  if (is_new) entry->second = ClassifyFile(name);
  return entry->second;
}

// "step" for "main.<locals>.step". Empty for a comprehension, which is a line of its caller.
std::string_view OwnName(std::string_view function) {
  static const RE2 kComprehension(R"(<(?:genexpr|listcomp|dictcomp|setcomp)>$)");
  constexpr std::string_view kLocals = ".<locals>.";
  if (TextHas(function, kComprehension)) return "";
  const size_t locals = function.rfind(kLocals);
  return locals == std::string_view::npos ? function : function.substr(locals + kLocals.size());
}

bool IsWrapper(const CallStep& step, Framework framework) {
  static const RE2 kWrapper(R"(^_*(?:wrap\w*|\w*_wrapper|inner\w*|decorat\w+|new_forward)$)");
  // A PyTorch module does its work in `forward`.
  return TextHas(step.function, kWrapper) || (!step.is_users && framework == Framework::kPyTorch &&
                                              step.function.ends_with("__call__"));
}

void AddSteps(const std::vector<ScriptFrame>& frames, ScriptFiles& files, CallPath& path) {
  bool in_framework = false;
  for (const ScriptFrame& frame : frames | std::views::reverse) {
    // Launchers that a framework writes at run time, as against a script given to python -c.
    if (in_framework && frame.file == "<string>") continue;
    const ScriptFile& file = FileNamed(frame.file, files);
    in_framework = file.kind != ScriptFile::Kind::kUsers;
    if (file.framework != Framework::kPython || path.framework == Framework::kNone) {
      path.framework = file.framework;
    }
    path.in_optimizer |= file.is_optimizer;
    path.is_compiled |= file.is_generated;
    if (file.kind == ScriptFile::Kind::kPlumbing) continue;
    const std::string_view function = OwnName(frame.function);
    if (function.empty() && !path.steps.empty() && path.steps.back().file == frame.file) {
      path.steps.back().line = frame.line;
      continue;
    }
    path.steps.push_back({frame.file, function.empty() ? frame.function : function, frame.line,
                          file.kind == ScriptFile::Kind::kUsers});
  }
}

// The innermost function did the work whatever it is called, and so did the user's innermost. But a
// forward stack that is known only in part may end anywhere.
void DropWrappers(CallPath& path) {
  std::vector<CallStep> kept;
  bool has_users = false;
  for (const CallStep& step : path.steps | std::views::reverse) {
    const bool is_innermost =
        step.is_users ? !std::exchange(has_users, true) : kept.empty() && !path.is_backward;
    if (is_innermost || !IsWrapper(step, path.framework)) kept.push_back(step);
  }
  path.steps.assign(kept.rbegin(), kept.rend());
}

// XLA names a range for each of its thunks: "Thunk:#name=jit(step)/mul,hlo_op=fusion.3#".
void AddRanges(const Site& site, CallPath& path) {
  static const RE2 kOfXla(R"(^(?:Thunk|Xla\w+):#.*#$)");
  static const RE2 kOperation(R"([#,]name=(?:[^,#]*/)?([^/,#\[]+))");
  for (const std::string_view range : site.ranges) {
    re2::StringPiece name;
    if (!TextHas(range, kOfXla)) {
      path.range = range;
      continue;
    }
    path.framework = Framework::kJax;
    path.in_operator = true;
    if (RE2::PartialMatch({range.data(), range.size()}, kOperation, &name)) {
      path.operation = {name.data(), name.size()};
    }
  }
}

}  // namespace

CallPath ScriptPathOf(const Site& site, ScriptFiles& files) {
  CallPath path{.is_backward = site.is_backward, .in_operator = !site.operators.empty()};
  AddSteps(site.python, files, path);
  if (!site.forward.empty()) {
    path.steps.clear();
    AddSteps(site.forward, files, path);
  }
  if (!site.operators.empty()) path.operation = site.operators.front();
  if (!site.backward_step.empty()) path.operation = site.backward_step;
  if (path.in_operator || path.is_backward) path.framework = Framework::kPyTorch;
  AddRanges(site, path);
  // CuPy's functions are compiled, and so have native frames only.
  for (const StackFrame& frame : site.frames) {
    if (path.framework == Framework::kPython)
      path.framework = FileNamed(frame.module, files).framework;
  }
  DropWrappers(path);
  return path;
}

}  // namespace fpprobe::analyzer

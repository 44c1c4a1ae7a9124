#include "inject/callers/site_table.h"

#include <algorithm>

#include "inject/callers/torch_names.h"

namespace fpprobe::inject {
namespace {

constexpr size_t kFramesPerSite = 8;

bool IsNamed(std::string_view symbol, std::string_view function) {
  const std::string mangled = std::to_string(function.size()).append(function);
  return symbol.substr(0, symbol.find('_')) == function || symbol.starts_with("_Z" + mangled) ||
         symbol.starts_with("_ZL" + mangled);
}

// nvcc links the runtime into the program by default, and its header wraps some functions. The
// runtime's function is most often the driver's, with "cuda" for "cu".
bool IsLinkedRuntime(std::string_view symbol, std::string_view function) {
  const bool is_unmangled = symbol.starts_with("cuda") && symbol.size() > 4 && symbol[4] >= 'A' &&
                            symbol[4] <= 'Z' && !function.starts_with("cuda");
  return symbol.starts_with("libcudart_static_") || symbol.starts_with("__cuda") || is_unmangled ||
         IsNamed(symbol, function) || IsNamed(symbol, "cuda" + std::string(function.substr(2))) ||
         symbol.find("__cudaLaunchKernel_helper") != std::string_view::npos;
}

}  // namespace

std::vector<std::string> SiteTable::OperatorsOf(const Site& site) const {
  std::vector<std::string> operators;
  for (const uintptr_t address : site.native) {
    std::string name = OperatorOfSymbol(frames_.At(address).symbol);
    if (!name.empty() && (operators.empty() || operators.back() != name)) {
      operators.push_back(std::move(name));
    }
  }
  std::ranges::reverse(operators);
  return operators;
}

std::span<const uintptr_t> SiteTable::ProgramsFrames(std::string_view function,
                                                     std::span<const uintptr_t> stack) const {
  size_t first = 0;
  bool passed_runtime = !function.starts_with("cuda");
  for (; first != stack.size(); ++first) {
    const StackFrame& frame = frames_.At(stack[first]);
    if (frame.beneath_api) {
      // Either the runtime is a library, or it is linked into the library that called it.
      passed_runtime |= frame.module.find("/libcuda.") == std::string::npos &&
                        frame.module.find("/libcupti.") == std::string::npos &&
                        frame.module != frames_.At(stack[0]).module;
    } else if (IsLinkedRuntime(frame.symbol, function) ||
               (!passed_runtime && frame.symbol.empty())) {
      // In a stripped program the first frame is the runtime's function all the same.
      passed_runtime = true;
    } else {
      break;
    }
  }
  // A C++ program that uses PyTorch is beyond the operators.
  for (size_t i = first; i != stack.size(); ++i) {
    if (!OperatorOfSymbol(frames_.At(stack[i]).symbol).empty()) first = i + 1;
  }
  return stack.subspan(first, std::min(stack.size() - first, kFramesPerSite));
}

Message<field::Frame> SiteTable::MessageOf(const StackFrame& frame) {
  using F = field::Frame;
  Message<F> message;
  message.Number(F::module_name_id, writer_.InternIfKnown(frame.module))
      .Number(F::build_id_name_id, writer_.InternIfKnown(frame.build_id))
      .Number(F::symbol_name_id, writer_.InternIfKnown(frame.symbol));
  if (!frame.module.empty()) message.Number(F::offset, frame.offset);
  return message;
}

Message<field::PythonFrame> SiteTable::MessageOf(const PythonFrame& frame) {
  using F = field::PythonFrame;
  return Message<F>()
      .Number(F::file_name_id, writer_.InternName(frame.function->file))
      .Number(F::function_name_id, writer_.InternName(frame.function->name))
      .Number(F::line, frame.line);
}

uint32_t SiteTable::IdOf(std::string_view function, const Site& site, const PythonStack& forward) {
  using S = field::CallSite;
  Message<S> message;
  message.Number(S::name_id, writer_.InternName(function));
  const std::vector<std::string> operators = OperatorsOf(site);
  if (!site.backward && (operators.empty() || site.python.empty())) {
    for (const uintptr_t address : ProgramsFrames(function, site.native)) {
      message.Nested(S::frame, MessageOf(frames_.At(address)));
    }
  }
  for (const PythonFrame& frame : site.python) message.Nested(S::python_frame, MessageOf(frame));
  for (const PythonFrame& frame : forward) message.Nested(S::forward_frame, MessageOf(frame));
  if (site.backward && site.backward->type != nullptr) {
    message.Number(S::backward_name_id,
                   writer_.InternIfKnown(BackwardStepOfType(site.backward->type)));
  }
  const auto names = [&](const std::vector<std::string>& texts) {
    Column ids;
    for (const std::string& text : texts) ids.Add(writer_.InternName(text));
    return ids;
  };
  message.Packed(S::operator_name_id, names(operators))
      .Packed(S::range_name_id, names(site.ranges));
  const auto [found, added] = ids_.try_emplace(message.bytes(), ids_.size() + 1);
  if (added) writer_.Add(field::Packet::call_site, message.Number(S::id, found->second));
  return found->second;
}

}  // namespace fpprobe::inject

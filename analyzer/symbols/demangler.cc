#include "analyzer/symbols/demangler.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <future>
#include <memory>
#include <stdexcept>

#include "analyzer/input/limits.h"

// Otherwise libiberty declares basename(), in conflict with the C library.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace fpprobe::analyzer {
namespace {

// libiberty's own limit, a symbol of one kilobyte, is too low for CUTLASS and PyTorch.
constexpr size_t kBytesForAnyStack = 1 << 10;
constexpr int kNameOptions = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
constexpr int kSignatureOptions = kNameOptions | DMGL_PARAMS;

std::array<const demangle_component*, 2> BranchesOf(const demangle_component& node) {
  switch (node.type) {
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
      return {};
    case DEMANGLE_COMPONENT_CTOR:
      return {node.u.s_ctor.name};
    case DEMANGLE_COMPONENT_DTOR:
      return {node.u.s_dtor.name};
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
      return {node.u.s_extended_operator.name};
    case DEMANGLE_COMPONENT_FIXED_TYPE:
      return {node.u.s_fixed.length};
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
    case DEMANGLE_COMPONENT_LAMBDA:
      return {node.u.s_unary_num.sub};
    default:
      return {node.u.s_binary.left, node.u.s_binary.right};
  }
}

// Watching the output is not enough: at each use of a pack, libiberty searches the pack's whole
// pattern, and may print nothing for it. So the tree is walked first, as if it had no sharing.
class SymbolWalk {
 public:
  SymbolWalk(const std::string& symbol, size_t most_nodes)
      : most_nodes_(most_nodes), capacity_(2 * symbol.size()) {
    void* nodes = nullptr;
    root_ = cplus_demangle_v3_components(symbol.c_str(), kSignatureOptions, &nodes);
    nodes_.reset(static_cast<demangle_component*>(nodes));
  }

  bool IsWithinLimits() {
    constexpr size_t kMostSearchSteps = 1 << 24;
    return root_ != nullptr && Visit(root_, 1) &&
           parameters_ * largest_pattern_ <= kMostSearchSteps;
  }

 private:
  bool Visit(const demangle_component* node, size_t depth) {
    // A later libiberty may have more kinds of leaf, which point to something other than nodes.
    if (std::less()(node, nodes_.get()) || !std::less()(node, nodes_.get() + capacity_))
      return true;
    const size_t before = visited_++;
    if (visited_ > most_nodes_ || depth > kMaxDemanglingDepth) return false;
    for (const demangle_component* branch : BranchesOf(*node)) {
      if (!Visit(branch, depth + 1)) return false;
    }
    if (node->type == DEMANGLE_COMPONENT_TEMPLATE_PARAM) ++parameters_;
    // sizeof... is a unary operator.
    if (node->type == DEMANGLE_COMPONENT_PACK_EXPANSION || node->type == DEMANGLE_COMPONENT_UNARY) {
      largest_pattern_ = std::max(largest_pattern_, visited_ - before);
    }
    return true;
  }

  size_t most_nodes_;
  size_t capacity_;  // Of `nodes_`: libiberty allots two for each byte.
  std::unique_ptr<demangle_component, void (*)(void*)> nodes_{nullptr, std::free};
  const demangle_component* root_ = nullptr;
  size_t visited_ = 0;
  size_t parameters_ = 0;
  size_t largest_pattern_ = 0;
};

std::optional<std::string> PrintSymbol(const std::string& symbol, int options, size_t most_bytes) {
  struct Output {
    std::string text;
    size_t most_bytes;
  } output{.most_bytes = most_bytes};
  // The callback interface allocates nothing, so leaving it by an exception leaks nothing.
  const auto append = [](const char* piece, size_t size, void* target) {
    Output& out = *static_cast<Output*>(target);
    if (out.text.append(piece, size).size() > out.most_bytes) throw std::length_error("a name");
  };
  try {
    if (cplus_demangle_v3_callback(symbol.c_str(), options, append, &output) != 0) {
      return std::move(output.text);
    }
  } catch (const std::length_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

std::optional<Demangled> DemangleOnThisStack(const std::string& symbol) {
  const size_t most = std::min(kMaxNameBytes, kMaxExpansion * symbol.size());
  if (!SymbolWalk(symbol, most).IsWithinLimits()) return std::nullopt;
  std::optional<std::string> with_signature = PrintSymbol(symbol, kSignatureOptions, most);
  if (!with_signature) return std::nullopt;
  return Demangled{*std::move(with_signature),
                   PrintSymbol(symbol, kNameOptions, most).value_or(symbol)};
}

// The parser recurses for as little as one byte, and a thread's usual stack may be just 2 MiB.
std::optional<Demangled> DemangleOnALargeStack(const std::string& symbol) {
  constexpr size_t kStackBytesToPrint = 4 << 20;
  constexpr size_t kStackBytesPerByte = 512;
  using Task = std::packaged_task<std::optional<Demangled>()>;
  Task task([&] { return DemangleOnThisStack(symbol); });
  const auto run = [](void* argument) -> void* {
    (*static_cast<Task*>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytesToPrint + kStackBytesPerByte * symbol.size());
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) return std::nullopt;
  pthread_join(thread, nullptr);
  return task.get_future().get();
}

}  // namespace

std::optional<Demangled> DemangleWithinLimits(const std::string& symbol) {
  if (!symbol.starts_with("_Z") || symbol.size() > kMaxSymbolBytes) return std::nullopt;
  return symbol.size() <= kBytesForAnyStack ? DemangleOnThisStack(symbol)
                                            : DemangleOnALargeStack(symbol);
}

}  // namespace fpprobe::analyzer

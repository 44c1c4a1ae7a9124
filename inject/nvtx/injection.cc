#include "inject/nvtx/injection.h"

#include <nvtx3/nvToolsExt.h>

#include <bit>
#include <cstring>
#include <string>

#include "inject/host/guarded.h"
#include "inject/host/loaded_objects.h"
#include "inject/host/symbol_table.h"
#include "inject/host/utf8.h"
#include "inject/nvtx/range_log.h"

namespace fpprobe::inject {
namespace {

using Label = RangeLog::Label;
using Attributes = const nvtxEventAttributes_t*;
using Domain = nvtxDomainHandle_t;

constexpr size_t kLongestRangeName = 1024;

Label LabelOf(const char* text) {
  return {text != nullptr ? std::string(text, strnlen(text, kLongestRangeName)) : ""};
}

Label LabelOf(const wchar_t* text) {
  std::string bytes;
  for (; text != nullptr && *text != 0 && bytes.size() < kLongestRangeName; ++text) {
    AppendAsUtf8(std::bit_cast<uint32_t>(*text), bytes);
  }
  return {bytes};
}

Label LabelOf(Attributes event) {
  switch (event != nullptr ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return LabelOf(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return LabelOf(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return {.registered = reinterpret_cast<uintptr_t>(event->message.registered)};
    default:
      return {};
  }
}

// Only memory can run out, and then the range is lost.
template <typename Work>
void WithRangeLog(const Work& work) {
  RunGuarded(
      [&] {
        if (RangeLog& log = RangeLog::OfProcess(); !log.disabled()) work(log);
      },
      [](const std::string&) {});
}

uintptr_t NumberOf(Domain domain) { return reinterpret_cast<uintptr_t>(domain); }

// Pushing and popping return what they do without a tool, so that the host can't tell.
template <typename Text>
int PushRange(Domain domain, Text text) {
  WithRangeLog([&](RangeLog& log) { log.Push(NumberOf(domain), LabelOf(text)); });
  return NVTX_NO_PUSH_POP_TRACKING;
}

int PopRange(Domain domain) {
  WithRangeLog([&](RangeLog& log) { log.Pop(NumberOf(domain)); });
  return NVTX_NO_PUSH_POP_TRACKING;
}

template <typename Text>
nvtxRangeId_t StartRange(Domain domain, Text text) {
  nvtxRangeId_t id = 0;
  WithRangeLog([&](RangeLog& log) { id = log.Start(NumberOf(domain), LabelOf(text)); });
  return id;
}

void EndRange(Domain /*domain*/, nvtxRangeId_t id) {
  WithRangeLog([&](RangeLog& log) { log.End(id); });
}

template <typename Text>
void* RegisterText(Domain /*domain*/, Text text) {
  uintptr_t number = 0;
  WithRangeLog([&](RangeLog& log) { number = log.Register(LabelOf(text).text); });
  return reinterpret_cast<void*>(number);
}

// `kFunction` without its first parameter.
template <auto kFunction, typename... Parameters>
auto InDefaultDomain(Parameters... parameters) {
  return kFunction(nullptr, parameters...);
}

void FillNvtxTables(const NvtxExportTableCallbacks& callbacks) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  const auto open = [&](NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table, &size) == 0) size = 0;
  };
  const auto set = [&](unsigned id, auto* function) {
    if (id < size && table[id] != nullptr)
      *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  using Narrow = const char*;
  using Wide = const wchar_t*;
  open(NVTX_CB_MODULE_CORE);
  set(NVTX_CBID_CORE_RangePushA, &InDefaultDomain<&PushRange<Narrow>, Narrow>);
  set(NVTX_CBID_CORE_RangePushW, &InDefaultDomain<&PushRange<Wide>, Wide>);
  set(NVTX_CBID_CORE_RangePushEx, &InDefaultDomain<&PushRange<Attributes>, Attributes>);
  set(
      NVTX_CBID_CORE_RangePop, +[] { return PopRange(nullptr); });
  set(NVTX_CBID_CORE_RangeStartA, &InDefaultDomain<&StartRange<Narrow>, Narrow>);
  set(NVTX_CBID_CORE_RangeStartW, &InDefaultDomain<&StartRange<Wide>, Wide>);
  set(NVTX_CBID_CORE_RangeStartEx, &InDefaultDomain<&StartRange<Attributes>, Attributes>);
  set(
      NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { EndRange(nullptr, id); });
  open(NVTX_CB_MODULE_CORE2);
  set(NVTX_CBID_CORE2_DomainRangePushEx, &PushRange<Attributes>);
  set(NVTX_CBID_CORE2_DomainRangePop, &PopRange);
  set(NVTX_CBID_CORE2_DomainRangeStartEx, &StartRange<Attributes>);
  set(NVTX_CBID_CORE2_DomainRangeEnd, &EndRange);
  set(NVTX_CBID_CORE2_DomainRegisterStringA, &RegisterText<Narrow>);
  set(NVTX_CBID_CORE2_DomainRegisterStringW, &RegisterText<Wide>);
  set(NVTX_CBID_CORE2_DomainCreateA, &InDefaultDomain<&RegisterText<Narrow>, Narrow>);
  set(NVTX_CBID_CORE2_DomainCreateW, &InDefaultDomain<&RegisterText<Wide>, Wide>);
}

NvtxInitializeInjectionNvtxFunc_t LinkedNvtxTool(NvtxExportTables tables) {
  for (const LoadedObject& object : LoadedObjects()) {
    if (!object.Holds(reinterpret_cast<uintptr_t>(tables)) || object.IsCudaLibrary()) continue;
    const auto variable = SymbolTable(object).FindPointer("InitializeInjectionNvtx2_fnptr");
    if (variable && object.Holds(*variable)) {
      return *reinterpret_cast<const NvtxInitializeInjectionNvtxFunc_t*>(*variable);
    }
  }
  return nullptr;
}

}  // namespace

int AttachToNvtx(NvtxExportTables tables) {
  NvtxInitializeInjectionNvtxFunc_t linked = nullptr;
  RunGuarded([&] { linked = LinkedNvtxTool(tables); }, [](const std::string&) {});
  if (linked != nullptr) return linked(tables);
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(tables(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  FillNvtxTables(*callbacks);
  return 1;
}

}  // namespace fpprobe::inject

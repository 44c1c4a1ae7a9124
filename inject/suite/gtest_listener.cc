#include "inject/suite/gtest_listener.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "inject/host/guarded.h"
#include "inject/host/symbol_table.h"

namespace fpprobe::inject {
namespace {

constexpr const char* kGetInstance = "_ZN7testing8UnitTest11GetInstanceEv";
constexpr std::string_view kListeners = "_ZN7testing8UnitTest9listenersEv";
constexpr std::string_view kCurrentTest = "_ZNK7testing8UnitTest17current_test_infoEv";
constexpr std::string_view kAppend =
    "_ZN7testing18TestEventListeners6AppendEPNS_17TestEventListenerE";
// Versions order a listener's virtual functions differently. One of GoogleTest's own shows how.
constexpr std::string_view kRepeaterTable = "_ZTVN7testing8internal17TestEventRepeaterE";
constexpr std::string_view kRepeaterStart =
    "_ZN7testing8internal17TestEventRepeater11OnTestStartERKNS_8TestInfoE";
constexpr std::string_view kRepeaterEnd =
    "_ZN7testing8internal17TestEventRepeater9OnTestEndERKNS_8TestInfoE";
constexpr std::array<std::string_view, 7> kGtestSymbols = {
    kGetInstance, kListeners, kCurrentTest, kAppend, kRepeaterTable, kRepeaterStart, kRepeaterEnd};

// Its constructor's name shows whether TestInfo holds the same std::string as this library does.
bool IsTestInfoConstructor(std::string_view name) {
  return name.starts_with("_ZN7testing8TestInfoC") &&
         name.find("NSt7__cxx1112basic_string") != std::string_view::npos;
}

// GoogleTest is in the executable, unless a library exports it.
LoadedSymbols FindGtestSymbols() {
  const auto exported = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, kGetInstance));
  for (const LoadedObject& object : LoadedObjects()) {
    if (exported != 0 && !object.Holds(exported)) continue;
    return SymbolTable(object).FindAll([](std::string_view name) {
      return name.starts_with("_Z") &&
             (std::ranges::count(kGtestSymbols, name) > 0 || IsTestInfoConstructor(name));
    });
  }
  return {};
}

// How testing::TestInfo begins.
struct TestInfoHead {
  std::string suite;
  std::string name;
};

// A TestEventListener, as the Itanium C++ ABI lays one out.
struct Listener {
  void** virtual_functions = nullptr;
  void (*mark)(std::string) = nullptr;
  std::array<void*, 64> table = {};
};

// Also stands for the destructors.
void IgnoreEvent() {}

void OnTestStart(const Listener* self, const TestInfoHead* test) {
  RunGuarded([&] { self->mark(test->suite + "." + test->name); }, PrintLine);
}

void OnTestEnd(const Listener* self) {
  RunGuarded([&] { self->mark(""); }, PrintLine);
}

// A static destructor may be the first to call CUDA, and GoogleTest is then gone already.
bool IsExiting() {
  bool exiting = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* found) {
        static const auto kExit = reinterpret_cast<_Unwind_Ptr>(dlsym(RTLD_NEXT, "exit"));
        *static_cast<bool*>(found) |= _Unwind_GetRegionStart(frame) == kExit;
        return _URC_NO_REASON;
      },
      &exiting);
  return exiting;
}

// Null if the table is not what was expected.
const Listener* MakeListener(const LoadedSymbols& symbols, void (*mark)(std::string)) {
  constexpr size_t kFirstFunction = 2;  // After the offset to the top, and the type.
  static Listener listener;
  const LoadedSymbol& table = symbols.find(kRepeaterTable)->second;
  const std::span model(static_cast<void**>(table.address), table.size / sizeof(void*));
  void* start = symbols.find(kRepeaterStart)->second.address;
  void* end = symbols.find(kRepeaterEnd)->second.address;
  if (model.size() > listener.table.size() || start == end ||
      std::ranges::count(model, start) != 1 || std::ranges::count(model, end) != 1) {
    return nullptr;
  }
  std::ranges::copy(model, listener.table.begin());
  for (size_t i = kFirstFunction; i < model.size(); ++i) {
    listener.table[i] = model[i] == start ? reinterpret_cast<void*>(&OnTestStart)
                        : model[i] == end ? reinterpret_cast<void*>(&OnTestEnd)
                                          : reinterpret_cast<void*>(&IgnoreEvent);
  }
  listener.virtual_functions = &listener.table[kFirstFunction];
  listener.mark = mark;
  return &listener;
}

template <typename Result, typename... Arguments>
Result CallSymbol(const LoadedSymbols& symbols, std::string_view name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(symbols.find(name)->second.address)(
      arguments...);
}

}  // namespace

std::optional<std::string> ListenToGoogleTest(void (*mark)(std::string)) {
  const LoadedSymbols symbols = FindGtestSymbols();
  if (symbols.empty() || IsExiting()) return std::nullopt;
  if (!std::ranges::all_of(kGtestSymbols, [&](auto name) { return symbols.contains(name); })) {
    return "functions that a listener needs were stripped, or dropped by the linker";
  }
  if (std::ranges::none_of(symbols,
                           [](auto& entry) { return IsTestInfoConstructor(entry.first); })) {
    return "it was not built with libstdc++'s std::string";
  }
  // GoogleTest walks its listeners on the main thread, without a lock.
  if (syscall(SYS_gettid) != getpid())
    return "CUDA was started by another thread than the main one";
  const Listener* listener = MakeListener(symbols, mark);
  if (listener == nullptr) return "its listeners have an unknown form";

  void* unit_test = CallSymbol<void*>(symbols, kGetInstance);
  CallSymbol<void>(symbols, kAppend, CallSymbol<void*>(symbols, kListeners, unit_test), listener);
  if (const auto* running = CallSymbol<const TestInfoHead*>(symbols, kCurrentTest, unit_test)) {
    OnTestStart(listener, running);
  }
  return std::nullopt;
}

}  // namespace fpprobe::inject

#include "inject/callers/python_stack.h"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "inject/callers/python_lines.h"
#include "inject/host/utf8.h"

namespace fpprobe::inject {
namespace {

// Recursion may go deeper, and a freed stack may go round.
constexpr int kMostPythonFrames = 256;
constexpr size_t kMostPythonFunctions = 10'000;
constexpr uint64_t kLongestPythonObject = 1 << 20;

// A copy of some of the process's memory, or nothing if it can't be read.
std::optional<std::string> CopyOfMemory(uintptr_t address, uint64_t bytes) {
  if (bytes > kLongestPythonObject) return std::nullopt;
  static const pid_t kProcess = getpid();  // A forked child records nothing.
  std::string copy(bytes, '\0');
  const iovec to{copy.data(), bytes};
  const iovec from{reinterpret_cast<void*>(address), bytes};
  if (process_vm_readv(kProcess, &to, 1, &from, 1, 0) != static_cast<ssize_t>(bytes)) {
    return std::nullopt;
  }
  return copy;
}

template <typename T = uint64_t>
T FieldOf(std::string_view object, size_t offset) {
  T value{};
  object.copy(reinterpret_cast<char*>(&value), sizeof(value), offset);
  return value;
}

std::optional<uint64_t> WordAt(uintptr_t address) {
  const std::optional<std::string> word = CopyOfMemory(address, sizeof(uint64_t));
  return word ? std::optional(FieldOf(*word, 0)) : std::nullopt;
}

void AppendPythonCharacter(uint32_t character, std::string& text) {
  // Python stands for each byte of a file's name that is not UTF-8 by one of these.
  constexpr uint32_t kEscapedBytes = 0xdc80;
  if (character - kEscapedBytes < 0x80) {
    text += static_cast<char>(character);
  } else {
    AppendAsUtf8(character, text);
  }
}

}  // namespace

std::unique_ptr<PythonReader> PythonReader::Find() {
  const auto version = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "Py_GetVersion"));
  void* const state_of_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
  const auto code_type = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "PyCode_Type"));
  const auto string_type = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "PyUnicode_Type"));
  // The host must not find an error of ours.
  dlerror();
  if (version == nullptr || state_of_thread == nullptr) return nullptr;

  const std::string release = version();
  const auto* layout = std::ranges::find_if(kPythonLayouts, [&](const PythonLayout& known) {
    return release.starts_with("3." + std::to_string(known.minor_version) + ".") &&
           WordAt(code_type + python::kInstanceBytes) == known.code_bytes;
  });
  if (layout == kPythonLayouts.end()) return nullptr;

  auto reader = std::make_unique<PythonReader>();
  reader->layout_ = *layout;
  reader->state_of_thread_ = reinterpret_cast<void* (*)()>(state_of_thread);
  reader->code_type_ = code_type;
  reader->string_type_ = string_type;
  for (const LoadedObject& object : LoadedObjects()) {
    if (object.Holds(reinterpret_cast<uintptr_t>(state_of_thread))) reader->interpreter_ = object;
  }
  return reader;
}

std::optional<std::string> PythonReader::StringAt(uintptr_t address) const {
  const std::optional<std::string> head = CopyOfMemory(address, layout_.ascii_text);
  if (!head || FieldOf(*head, python::kType) != string_type_) return std::nullopt;
  const uint64_t length = FieldOf(*head, python::kLength);
  const auto flags = FieldOf<uint8_t>(*head, python::kStringFlags);
  if ((flags & python::kStringIsCompact) == 0) return std::nullopt;
  if ((flags & python::kStringIsAscii) != 0) {
    return CopyOfMemory(address + layout_.ascii_text, length);
  }
  const size_t width = flags >> python::kStringWidthShift & python::kStringWidthMask;
  const std::optional<std::string> wide =
      CopyOfMemory(address + layout_.wider_text, length * width);
  if (!wide) return std::nullopt;
  std::string text;
  for (size_t at = 0; at < wide->size(); at += width) {
    AppendPythonCharacter(FieldOf<uint32_t>(std::string_view{*wide}.substr(at, width), 0), text);
  }
  return text;
}

std::shared_ptr<const PythonFunction> PythonReader::FunctionAt(uintptr_t code) {
  const std::optional<std::string> object = CopyOfMemory(code, layout_.code_bytes);
  if (!object || FieldOf(*object, python::kType) != code_type_) return nullptr;
  const uintptr_t file = FieldOf(*object, layout_.file_name);
  const uintptr_t name = FieldOf(*object, layout_.function_name);
  const uintptr_t table = FieldOf(*object, layout_.line_table);
  const auto first_line = FieldOf<int32_t>(*object, layout_.first_line);
  const CodeIdentity identity = {code,
                                 file,
                                 name,
                                 table,
                                 FieldOf(*object, python::kLength),
                                 static_cast<uint64_t>(first_line)};
  const std::lock_guard lock(mutex_);
  if (const auto known = functions_.find(identity); known != functions_.end()) return known->second;

  const std::optional<uint64_t> table_bytes = WordAt(table + python::kLength);
  const std::optional<std::string> lines =
      table_bytes ? CopyOfMemory(table + python::kBytesData, *table_bytes) : std::nullopt;
  const std::optional<std::string> file_text = StringAt(file);
  const std::optional<std::string> name_text = StringAt(name);
  if (!lines || !file_text || !name_text) return nullptr;
  if (functions_.size() >= kMostPythonFunctions) functions_.clear();
  return functions_[identity] = std::make_shared<PythonFunction>(
             PythonFunction{*file_text, *name_text, *lines, first_line});
}

std::optional<uintptr_t> PythonReader::InnermostFrame() const {
  // It only reads a thread-local variable, even before and after the interpreter's life.
  std::optional<uintptr_t> holder = reinterpret_cast<uintptr_t>(state_of_thread_());
  if (holder == 0U) return std::nullopt;
  if (layout_.c_frame) holder = WordAt(*holder + *layout_.c_frame);
  return holder ? WordAt(*holder + layout_.innermost_frame) : std::nullopt;
}

PythonStack PythonReader::Read() {
  const size_t frame_bytes = layout_.owner ? *layout_.owner + 1 : layout_.instruction + 8;
  PythonStack stack;
  uintptr_t address = InnermostFrame().value_or(0);
  for (int depth = 0; address != 0 && depth < kMostPythonFrames; ++depth) {
    const std::optional<std::string> frame = CopyOfMemory(address, frame_bytes);
    if (!frame) return {};
    address = FieldOf(*frame, layout_.previous_frame);
    if (layout_.owner && FieldOf<uint8_t>(*frame, *layout_.owner) >= python::kFirstOwnerInC) {
      continue;
    }
    const uintptr_t code = FieldOf(*frame, layout_.code) & ~python::kReferenceFlags;
    const std::shared_ptr<const PythonFunction> function = FunctionAt(code);
    if (function == nullptr) return {};
    const int64_t instruction = layout_.HasBytecodeInCode()
                                    ? static_cast<int64_t>(FieldOf(*frame, layout_.instruction) -
                                                           code - layout_.code_bytes) /
                                          python::kInstructionBytes
                                    : FieldOf<int32_t>(*frame, layout_.instruction);
    // A frame without a line is one that the interpreter made for itself.
    if (const std::optional<uint32_t> line = PythonLineAt(
            layout_.minor_version, function->line_table, function->first_line, instruction)) {
      stack.push_back({function, line});
    }
  }
  return stack;
}

}  // namespace fpprobe::inject

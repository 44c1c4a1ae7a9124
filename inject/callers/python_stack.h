// Reads the Python stack of the calling thread, with or without the GIL.
//
// A thread's own frames stand still while it is in a call to CUDA, and they keep their code alive.
// But an interpreter that shuts down frees the frames of its daemon threads. So every read goes
// through the kernel, which reports a bad address where the processor would fault.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "inject/callers/python_layout.h"
#include "inject/host/loaded_objects.h"

namespace fpprobe::inject {

struct PythonFunction {
  std::string file;
  std::string name;
  std::string line_table;
  int32_t first_line = 0;
};

struct PythonFrame {
  std::shared_ptr<const PythonFunction> function;
  std::optional<uint32_t> line;
};

// Innermost first.
using PythonStack = std::vector<PythonFrame>;

// Thread-safe.
class PythonReader {
 public:
  // Null unless the process has a CPython whose layout is known.
  static std::unique_ptr<PythonReader> Find();

  // Empty if the thread runs no Python code, or if any of its stack can't be read.
  PythonStack Read();

  // The executable or library that holds the interpreter.
  const LoadedObject& interpreter() const { return interpreter_; }

 private:
  // The address of a code object, and enough of it to tell another that is put there later.
  using CodeIdentity = std::array<uint64_t, 6>;

  std::optional<uintptr_t> InnermostFrame() const;
  // Null if it is no code object, or can't be read.
  std::shared_ptr<const PythonFunction> FunctionAt(uintptr_t code);
  std::optional<std::string> StringAt(uintptr_t address) const;

  PythonLayout layout_;
  LoadedObject interpreter_;
  void* (*state_of_thread_)() = nullptr;
  uintptr_t code_type_ = 0;
  uintptr_t string_type_ = 0;

  std::mutex mutex_;
  std::map<CodeIdentity, std::shared_ptr<const PythonFunction>> functions_;
};

}  // namespace fpprobe::inject

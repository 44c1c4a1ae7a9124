// The executable and the shared libraries that are in the process now.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fpprobe::inject {

struct LoadedObject {
  std::string name;      // As it was loaded. Empty for the executable.
  std::string build_id;  // In hexadecimal.
  // What the loader added to the addresses in the file.
  uintptr_t bias = 0;
  uintptr_t begin = UINTPTR_MAX;
  uintptr_t end = 0;
  std::string program_headers;

  bool Holds(uintptr_t address) const { return address >= begin && address < end; }
  std::string_view FileName() const { return std::string_view{name}.substr(name.rfind('/') + 1); }
  // Absolute, with links resolved, if the file can still be found.
  std::string Path() const;
  // Whether it is one of NVIDIA's.
  bool IsCudaLibrary() const;
};

// In hexadecimal, from the contents of a PT_NOTE segment. Empty if it has none.
std::string BuildIdIn(std::string_view notes);

// The executable comes first.
std::vector<LoadedObject> LoadedObjects();

// Null if PyTorch isn't loaded, or has no such symbol.
void* FindInTorch(const char* symbol);

}  // namespace fpprobe::inject

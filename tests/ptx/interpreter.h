// Runs the few PTX instructions that a fence consists of, so that it can be tested without a GPU.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "ptx/text/module.h"

namespace fpprobe::ptx {

// One warp. The threads that are at the earliest statement run it together.
class Interpreter {
 public:
  // Generic addresses below this are in shared memory.
  static constexpr uint64_t kGlobalStart = 0x1000;
  static constexpr uint64_t kVariableAddress = 0x7000'0000'0000;
  // What %globaltimer always gives.
  static constexpr uint64_t kTimeNs = 1'000'000'000'000;

  template <typename T>
  void Write(uint64_t address, const T& value) {
    std::array<uint8_t, sizeof(T)> bytes{};
    std::memcpy(bytes.data(), &value, sizeof(T));
    for (const uint8_t byte : bytes) memory_[address++] = byte;
  }
  template <typename T>
  T Read(uint64_t address) {
    std::array<uint8_t, sizeof(T)> bytes{};
    for (uint8_t& byte : bytes) byte = memory_[address++];
    return std::bit_cast<T>(bytes);
  }

  // Runs kernel `k` of `text`, whose one global variable is at kVariableAddress. Throws if it
  // meets an unknown instruction or doesn't end.
  void Run(const std::string& text, uint64_t parameter, uint32_t threads = 1);

  // How often a thread has run an instruction so spelt.
  size_t Executed(const std::string& spelling) { return executed_[spelling]; }

 private:
  struct Thread {
    uint32_t lane = 0;
    size_t next = 0;
    bool exited = false;
    std::map<std::string, uint64_t, std::less<>> values;

    uint64_t Get(std::string_view operand) const;
    void Set(std::string_view operand, uint64_t value, uint32_t bytes);
  };
  using Threads = std::vector<Thread*>;

  void RunFunction(const Module& module, const Function& function, const Threads& threads);
  void Call(const Module& module, const Statement& statement, const Threads& threads);
  void Access(const Statement& statement, Thread& thread);
  static uint64_t Compute(const Statement& statement, const Thread& thread, const Threads& active);

  std::map<uint64_t, uint8_t> memory_;
  std::map<std::string, size_t> executed_;
  uint64_t parameter_ = 0;
  size_t steps_ = 0;
};

}  // namespace fpprobe::ptx

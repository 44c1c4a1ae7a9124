#include "tests/ptx/interpreter.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "ptx/kernel.h"
#include "ptx/text/instruction.h"
#include "ptx/text/phrases.h"

namespace fpprobe::ptx {
namespace {

uint64_t Truncated(uint64_t value, uint32_t bytes) {
  return bytes == 0 || bytes >= 8 ? value : value & ((uint64_t{1} << (8 * bytes)) - 1);
}

uint32_t ResultBytes(const Statement& statement) {
  return statement.Has("wide") ? 8 : BytesOf(TypesOf(statement).at(0));
}

bool Compare(const Statement& statement, uint64_t a, uint64_t b) {
  const std::map<std::string, bool> results = {{"eq", a == b}, {"ne", a != b}, {"lt", a < b},
                                               {"le", a <= b}, {"gt", a > b},  {"ge", a >= b}};
  return results.at(statement.modifiers[0]);
}

}  // namespace

uint64_t Interpreter::Thread::Get(std::string_view operand) const {
  if (operand.starts_with('!')) return Get(operand.substr(1)) == 0 ? 1 : 0;
  if (operand.starts_with('{')) {
    return Get(ElementsOf(operand).at(0)) | Get(ElementsOf(operand).at(1)) << 32;
  }
  if (const auto address = AddressIn(operand)) return Get(address->base) + address->offset;
  if (const auto number = IntegerIn(operand)) return *number;
  if (const auto number = FloatIn(operand)) return std::bit_cast<uint32_t, float>(*number);
  if (operand == "%laneid") return lane;
  if (operand == "%globaltimer") return kTimeNs;
  if (IsName(operand) && !operand.starts_with('%')) return kVariableAddress;
  const auto found = values.find(operand);
  if (found == values.end()) throw std::runtime_error(std::string(operand) + " has no value");
  return found->second;
}

void Interpreter::Thread::Set(std::string_view operand, uint64_t value, uint32_t bytes) {
  const std::vector<std::string_view> parts = ElementsOf(operand);
  values[std::string(parts[0])] = Truncated(value, bytes / parts.size());
  if (parts.size() == 2) values[std::string(parts[1])] = value >> 32;
}

void Interpreter::Run(const std::string& text, uint64_t parameter, uint32_t threads) {
  const Kernel kernel = KernelInText(text, "k").value();
  parameter_ = parameter;
  std::vector<Thread> warp(threads);
  Threads all;
  for (Thread& thread : warp) {
    thread.lane = all.size();
    all.push_back(&thread);
  }
  RunFunction(kernel.module(), kernel.module().kernel(), all);
}

void Interpreter::RunFunction(const Module& module, const Function& function,
                              const Threads& threads) {
  constexpr size_t kMostSteps = 20'000;
  const std::vector<Statement>& body = function.body;
  for (size_t at;
       (at = (*std::ranges::min_element(threads, {}, &Thread::next))->next) < body.size();) {
    if (++steps_ > kMostSteps) throw std::runtime_error("the kernel doesn't end");
    const Statement& statement = body[at];
    Threads active;
    for (Thread* thread : threads) {
      if (thread->next != at) continue;
      ++thread->next;
      if (statement.guard.empty() || thread->Get(statement.guard) != 0) active.push_back(thread);
    }
    if (statement.kind != Statement::kInstruction || active.empty()) continue;
    executed_[statement.Spelling()] += active.size();
    if (statement.Is("call")) {
      Call(module, statement, active);
    } else if (statement.Is("bra ret exit")) {
      const auto target = std::ranges::find_if(body, [&](const Statement& each) {
        return statement.Is("bra") && each.text == statement.operands[0];
      });
      for (Thread* thread : active) {
        thread->next = target - body.begin();
        thread->exited = statement.Is("exit");
      }
    } else if (statement.Is("ld st atom red")) {
      for (Thread* thread : active) Access(statement, *thread);
    } else if (!statement.Is("bar wmma cp setmaxnreg")) {  // These are only counted.
      std::vector<uint64_t> results;
      for (const Thread* thread : active) results.push_back(Compute(statement, *thread, active));
      for (size_t i = 0; i < active.size(); ++i) {
        active[i]->Set(statement.operands[0], results[i],
                       statement.Is("isspacep") ? 1 : ResultBytes(statement));
      }
    }
  }
}

void Interpreter::Call(const Module& module, const Statement& statement, const Threads& threads) {
  const ptx::Call call = *CallOf(statement);
  const Function& callee = *module.FindFunction(call.callee);
  std::vector<Thread> frames(threads.size());
  Threads inner;
  for (size_t t = 0; t < threads.size(); ++t) {
    frames[t].lane = threads[t]->lane;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      frames[t].values[callee.parameters.at(i)] = threads[t]->Get(call.arguments[i]);
    }
    inner.push_back(&frames[t]);
  }
  RunFunction(module, callee, inner);
  for (size_t t = 0; t < threads.size(); ++t) {
    if (frames[t].exited) {
      threads[t]->next = SIZE_MAX;
    } else if (!call.results.empty()) {
      threads[t]->Set(call.results[0], frames[t].Get(callee.results.at(0)), 8);
    }
  }
}

void Interpreter::Access(const Statement& statement, Thread& thread) {
  if (statement.Has("param")) return thread.Set(statement.operands[0], parameter_, 8);
  const uint32_t bytes = ResultBytes(statement);
  uint64_t address = thread.Get(AddressOperand(statement));
  const uint64_t old = Truncated(Read<uint64_t>(address), bytes);
  if (!statement.Is("ld")) {
    for (const std::string_view element : ElementsOf(statement.operands.back())) {
      uint64_t value = thread.Get(element);
      if (statement.Has("add")) value += old;
      if (statement.Has("min")) value = std::min(value, old);
      if (statement.Has("max")) value = std::max(value, old);
      for (uint32_t i = 0; i < bytes; ++i) memory_[address++] = value >> (8 * i);
    }
  }
  if (statement.Is("ld atom")) thread.Set(statement.operands[0], old, bytes);
}

uint64_t Interpreter::Compute(const Statement& statement, const Thread& thread,
                              const Threads& active) {
  const auto operand = [&](size_t i) {
    return i < statement.operands.size() ? thread.Get(statement.operands[i]) : 0;
  };
  const uint64_t a = operand(1);
  const uint64_t b = operand(2);
  const uint64_t c = operand(3);
  uint64_t lanes = 0;
  for (const Thread* each : active) lanes |= uint64_t{1} << each->lane;
  if (statement.Is("shfl")) {
    if (operand(4) != lanes || (lanes >> b & 1) == 0) throw std::runtime_error("a lane is absent");
    return (*std::ranges::find(active, b, &Thread::lane))->Get(statement.operands[1]);
  }
  if (statement.Is("setp")) {
    const bool holds = Compare(statement, a, b);
    return statement.Has("or") ? holds || c != 0 : holds && (!statement.Has("and") || c != 0);
  }
  const std::map<std::string, uint64_t> results = {{"mov", a},
                                                   {"cvt", a},
                                                   {"add", a + b},
                                                   {"sub", a - b},
                                                   {"mul", a * b},
                                                   {"mad", a * b + c},
                                                   {"min", std::min(a, b)},
                                                   {"and", a & b},
                                                   {"shl", a << (b % 64)},
                                                   {"shr", a >> (b % 64)},
                                                   {"selp", c != 0 ? a : b},
                                                   {"bfind", std::bit_width(a) - 1},
                                                   {"activemask", lanes},
                                                   {"isspacep", a >= kGlobalStart}};
  return results.at(statement.opcode);
}

}  // namespace fpprobe::ptx

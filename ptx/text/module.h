// PTX as it is parsed. Within a function each name means one thing, whatever its scope, so a pass
// only has to rewrite a list of statements.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fpprobe::ptx {

struct SourceLine {
  std::string file;
  uint32_t line = 0;

  auto operator<=>(const SourceLine&) const = default;
};

// Words that are separated by spaces, such as "add sub mul".
using WordList = std::string_view;
bool IsIn(std::string_view word, WordList list);

struct Statement {
  // kVerbatim is a declaration, a pragma, a brace, or code that no pass will read again.
  enum Kind : uint8_t { kInstruction, kLabel, kVerbatim, kRemoved };

  Kind kind = kInstruction;
  // Of "@!%p1 ld.global.f32 %f1, [%rd1+4];" these are "!%p1", "ld", {"global", "f32"} and
  // {"%f1", "[%rd1+4]"}.
  std::string guard;
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<std::string> operands;
  // A label's name, or what is verbatim.
  std::string text;
  // The innermost line outside the toolkit's headers. Null if it is unknown.
  std::shared_ptr<const SourceLine> line;
  // Where it began in the text that was parsed.
  size_t offset = 0;

  bool Is(WordList opcodes) const { return IsIn(opcode, opcodes); }
  bool Has(WordList any_of_modifiers) const;
  // Sets the opcode and the modifiers from such as "add.rn.f32".
  void Spell(std::string_view spelling);
  std::string Spelling() const;
  std::string Text() const;
};

// An unguarded instruction on the source line of `beside`.
Statement Instruction(std::string_view spelling, std::vector<std::string> operands,
                      const Statement& beside);
Statement Verbatim(std::string text);

// A name that a function declares.
struct Local {
  std::string space;  // "reg", "param", "local", "shared" or "label".
  std::string type;   // Such as "f32".
};

// Such as ".maxntid" with "256,1,1".
struct Tuning {
  std::string name;
  std::string value;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  bool defined = false;
  // All before the tuning.
  std::string signature;
  std::vector<std::string> results;
  std::vector<std::string> parameters;
  std::vector<Tuning> tuning;
  std::vector<Statement> body;
  // Those that the body uses.
  std::map<std::string, Local, std::less<>> locals;
  std::string added_declarations;

  // Null if it is no register.
  const Local* Register(std::string_view register_name) const;
  std::string NewRegister(std::string_view type);
  bool HasTuning(WordList names) const;
  void RemoveTuning(WordList names);
  // Puts each list before the statement with its index, and drops the removed statements.
  void Splice(std::map<size_t, std::vector<Statement>> before = {});
};

// A variable of the module.
struct Declaration {
  std::string name;
  std::string space;  // "global", "const" or "shared".
  std::string type;
  // All before the equals sign, and all after it.
  std::string head;
  std::string initializer;
};

struct Module {
  // .version, .target and the like.
  std::string header;
  std::string kernel_name;
  std::vector<Declaration> variables;
  std::vector<Function> functions;
  // For PTX from a cubin: the offset of the statement that its machine code came from, from each
  // address on. 0 for none.
  std::map<uint32_t, size_t> origins;

  const Function* FindFunction(std::string_view name) const;
  const Declaration* FindVariable(std::string_view name) const;
  const Function& kernel() const { return *FindFunction(kernel_name); }
  Function& kernel();
  bool AnyInstruction(const std::function<bool(const Statement&)>& test) const;
  // Drops the functions and variables that the kernel doesn't reach.
  void Prune();
  std::string Text() const;
};

// The names in an operand or a declaration, without suffixes such as ".x".
std::vector<std::string_view> NamesIn(std::string_view text);
// `text` with each name for which `replacement` gives another.
std::string Renamed(std::string_view text,
                    const std::function<std::optional<std::string>(std::string_view)>& replacement);
// The names of other functions and of the module's variables, and special registers.
std::vector<std::string_view> OuterNames(const Function& function);

}  // namespace fpprobe::ptx

#include "ptx/text/function_parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/library_files.h"
#include "ptx/text/phrases.h"
#include "sass/elf/byte_reader.h"

namespace fpprobe::ptx {
namespace {

using sass::FormatError;

// Reads what follows an opening parenthesis.
std::vector<std::string> ReadParameters(Scanner& scanner, Function& function) {
  std::vector<std::string> names;
  for (std::string_view token; token != ")" && !scanner.Accept(")");) {
    const Qualifiers qualifiers = ReadQualifiers(scanner);
    names.emplace_back(Require(scanner));
    function.locals[names.back()] = {qualifiers.space, qualifiers.type};
    while (!IsIn(token = Require(scanner), ", )")) continue;
  }
  return names;
}

// Passes rely on this much.
bool HasItsOperands(const Statement& instruction) {
  const size_t least = instruction.Is("fma selp")                  ? 4
                       : instruction.Is("add sub mul div setp")    ? 3
                       : instruction.Is("mov cvt neg rcp sqrt st") ? 2
                                                                   : 0;
  return instruction.operands.size() >= least && std::ranges::count(instruction.operands, "") == 0;
}

// Follows .loc directives.
class LineTracker {
 public:
  explicit LineTracker(const SourceFiles& files) : files_(files) {}

  const std::shared_ptr<const SourceLine>& line() const { return line_; }

  // Such as "2 107 3, function_name $L__info_string0, inlined_at 1 12 9".
  void Follow(std::string_view directive) {
    Scanner scanner(directive);
    const Position position = ReadPosition(scanner);
    line_ = LineAt(position);
    for (std::string_view token = scanner.Next(); !token.empty(); token = scanner.Next()) {
      if (token != "inlined_at" || (line_ && !IsLibraryFile(line_->file))) continue;
      const Position call = ReadPosition(scanner);
      const auto found = latest_.find(call);
      line_ = found != latest_.end() ? found->second : LineAt(call);
    }
    latest_[position] = line_;
  }

 private:
  using Position = std::array<uint64_t, 3>;  // File, line and column.

  static Position ReadPosition(Scanner& scanner) {
    Position position;
    for (uint64_t& number : position) number = IntegerIn(scanner.Next()).value_or(0);
    return position;
  }

  std::shared_ptr<const SourceLine> LineAt(const Position& position) const {
    const auto file = files_.find(position[0]);
    if (file == files_.end() || position[1] == 0) return nullptr;
    return std::make_shared<SourceLine>(
        SourceLine{file->second, static_cast<uint32_t>(position[1])});
  }

  const SourceFiles& files_;
  std::map<Position, std::shared_ptr<const SourceLine>> latest_;
  std::shared_ptr<const SourceLine> line_;
};

class BodyReader {
 public:
  BodyReader(Scanner& scanner, const SourceFiles& files, Function& function)
      : scanner_(scanner), lines_(files), function_(function) {}

  void Read() {
    while (ReadStatement()) continue;
    // Only now, since a label may be used before it is set.
    for (size_t i = 0; i < function_.body.size(); ++i) Resolve(i);
  }

 private:
  struct Declared {
    Local local;
    size_t statement = 0;
    // Of numbered registers.
    uint64_t count = 0;
  };
  struct Scope {
    size_t parent = 0;
    size_t depth = 0;
    std::map<std::string, Declared, std::less<>> names;
  };

  // The bracket keeps numbered registers apart from a register that is named as their stem.
  static std::string StemKey(std::string_view stem) { return std::string(stem) + "<"; }

  static std::string InScope(std::string_view name, size_t scope) {
    if (scope == 0) return std::string(name);
    const bool percent = name.starts_with('%');
    return (percent ? "%$" : "$$") + std::to_string(scope) + "_" +
           std::string(name.substr(percent ? 1 : 0));
  }

  // False at the body's end.
  bool ReadStatement() {
    constexpr size_t kDeepestScope = 100;
    const Scanner before = scanner_;
    const std::string_view token = Require(scanner_);
    offset_ = scanner_.offset() - token.size();
    if (token == "{") {
      if (scopes_[scope_].depth == kDeepestScope) throw FormatError("the PTX is nested too deeply");
      scopes_.push_back({.parent = scope_, .depth = scopes_[scope_].depth + 1});
      scope_ = scopes_.size() - 1;
      Add(Verbatim("{"));
    } else if (token == "}") {
      if (scope_ == 0) return false;
      scope_ = scopes_[scope_].parent;
      Add(Verbatim("}"));
    } else if (token == ".loc") {
      lines_.Follow(scanner_.RestOfLine());
    } else if (token == ".file") {
      scanner_.RestOfLine();
    } else if (IsIn(token, ".pragma .callprototype .calltargets .branchtargets")) {
      std::string text(token);
      while (!text.ends_with(';')) Append(text, Require(scanner_));
      Add(Verbatim(std::move(text)));
    } else if (token.starts_with('.')) {
      scanner_ = before;
      ReadDeclaration();
    } else if (IsName(token) && scanner_.Accept(":")) {
      scopes_[scope_].names[std::string(token)] = {.local = {.space = "label"}};
      Add({.kind = Statement::kLabel, .text = InScope(token, scope_)});
    } else if (token != ";") {
      ReadInstruction(token);
    }
    return true;
  }

  void ReadDeclaration() {
    const Qualifiers qualifiers = ReadQualifiers(scanner_);
    for (const Declarator& each : ReadDeclarators(scanner_)) {
      Declared declared{{qualifiers.space, qualifiers.type}, function_.body.size()};
      std::string key(each.name);
      if (each.extent.starts_with('<')) {
        declared.count = IntegerIn(each.extent.substr(1, each.extent.size() - 2)).value_or(0);
        key = StemKey(key);
      }
      scopes_[scope_].names[key] = declared;
      Add(Verbatim(qualifiers.text + " " + InScope(each.name, scope_) + each.extent +
                   (each.initializer.empty() ? "" : "=") + Compact(each.initializer) + ";"));
    }
  }

  void ReadInstruction(std::string_view token) {
    Statement instruction;
    if (token == "@") {
      if (scanner_.Accept("!")) instruction.guard = "!";
      instruction.guard += Require(scanner_);
      token = Require(scanner_);
    }
    if (!IsName(token)) throw FormatError("the PTX has a stray '" + std::string(token) + "'");
    std::string spelling(token);
    while (scanner_.Peek().starts_with('.')) spelling += scanner_.Next();
    instruction.Spell(spelling);
    int depth = 0;
    std::string operand;
    while ((token = Require(scanner_)) != ";") {
      if (IsIn(token, "( [ {")) ++depth;
      if (IsIn(token, ") ] }") && --depth < 0) break;
      if (token == "," && depth == 0) {
        instruction.operands.push_back(std::exchange(operand, {}));
      } else {
        Append(operand, token);
      }
    }
    if (depth != 0) throw FormatError("the brackets of a PTX " + spelling + " don't match");
    if (!operand.empty()) instruction.operands.push_back(std::move(operand));
    if (!HasItsOperands(instruction)) throw FormatError("a PTX " + spelling + " lacks an operand");
    Add(std::move(instruction));
  }

  void Add(Statement statement) {
    statement.line = lines_.line();
    statement.offset = offset_;
    function_.body.push_back(std::move(statement));
    scope_of_.push_back(scope_);
  }

  static const Declared* Find(const Scope& scope, std::string_view name) {
    if (const auto found = scope.names.find(name); found != scope.names.end()) {
      return &found->second;
    }
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    const auto stem = scope.names.find(StemKey(name.substr(0, digits)));
    const std::optional<uint64_t> number = IntegerIn(name.substr(digits));
    return stem != scope.names.end() && number && *number < stem->second.count ? &stem->second
                                                                               : nullptr;
  }

  void Resolve(size_t index) {
    const auto rename = [&](std::string_view name) -> std::optional<std::string> {
      for (size_t scope = scope_of_[index];; scope = scopes_[scope].parent) {
        const Declared* declared = Find(scopes_[scope], name);
        if (declared != nullptr && declared->statement <= index) {
          return function_.locals.try_emplace(InScope(name, scope), declared->local).first->first;
        }
        if (scope == 0) return std::nullopt;
      }
    };
    Statement& statement = function_.body[index];
    statement.guard = Renamed(statement.guard, rename);
    for (std::string& operand : statement.operands) operand = Renamed(operand, rename);
    if (statement.text.starts_with(".branchtargets")) {
      statement.text = Renamed(statement.text, rename);
    }
  }

  Scanner& scanner_;
  LineTracker lines_;
  Function& function_;
  std::vector<Scope> scopes_{1};
  std::vector<size_t> scope_of_;
  size_t scope_ = 0;
  size_t offset_ = 0;
};

}  // namespace

Function ReadSignature(Scanner& scanner) {
  Function function;
  const char* start = scanner.Peek().data();
  while (!IsName(scanner.Peek())) {
    const std::string_view token = Require(scanner);
    if (token == ".entry") function.is_kernel = true;
    if (token == "(") function.results = ReadParameters(scanner, function);
  }
  function.name = Require(scanner);
  if (scanner.Accept("(")) function.parameters = ReadParameters(scanner, function);
  std::string_view token = Require(scanner);
  function.signature = Compact({start, token.data()});
  for (; token != "{"; token = Require(scanner)) {
    const bool in_pragma = !function.tuning.empty() && function.tuning.back().name == ".pragma" &&
                           !function.tuning.back().value.ends_with(';');
    if (token == ";" && !in_pragma) return function;
    if (token == ".loc") {
      scanner.RestOfLine();
    } else if (token.starts_with('.')) {
      function.tuning.push_back({.name = std::string(token)});
    } else if (!function.tuning.empty()) {
      Append(function.tuning.back().value, token);
    } else {
      throw FormatError("the PTX has a stray '" + std::string(token) + "'");
    }
  }
  function.defined = true;
  return function;
}

void ReadBody(Scanner& scanner, const SourceFiles& files, Function& function) {
  BodyReader(scanner, files, function).Read();
}

}  // namespace fpprobe::ptx

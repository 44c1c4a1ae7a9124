#include "ptx/text/parser.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <unordered_map>
#include <utility>

#include "ptx/text/function_parser.h"
#include "ptx/text/phrases.h"
#include "sass/elf/byte_reader.h"

namespace fpprobe::ptx {
namespace {

using sass::FormatError;

std::string Unquoted(std::string_view quoted) {
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    unsigned octal = 0;
    size_t digits = 0;
    const bool escaped = quoted[i] == '\\';
    for (; escaped && digits < 3 && quoted[i + 1] >= '0' && quoted[i + 1] <= '7'; ++digits) {
      octal = octal * 8 + (quoted[++i] - '0');
      if (i + 1 == quoted.size()) break;
    }
    text += digits > 0 ? static_cast<char>(octal) : quoted[escaped ? ++i : i];
  }
  return text;
}

// Where each function and variable of a module is.
class Index {
 public:
  explicit Index(std::string_view text) : text_(text) {
    Scanner scanner(text);
    if (scanner.Peek() != ".version") throw FormatError("the PTX doesn't begin with .version");
    while (!scanner.Peek().empty()) ReadItem(scanner);
  }

  std::optional<Module> Extract(std::string_view kernel) const {
    std::map<size_t, Function> functions;
    std::map<size_t, Declaration> variables;
    std::set<std::string, std::less<>> seen;
    for (std::vector<std::string_view> pending{kernel}; !pending.empty();) {
      const std::string_view name = pending.back();
      pending.pop_back();
      if (!seen.emplace(name).second) continue;
      std::vector<std::string_view> named;
      if (const auto start = functions_.find(std::string(name)); start != functions_.end()) {
        named = OuterNames(functions[start->second] = FunctionAt(start->second));
      } else if (const auto found = variables_.find(name); found != variables_.end()) {
        const auto& [qualifiers, declarator] = found->second;
        Declaration& variable = variables[declarator.name.data() - text_.data()];
        variable = {.name = std::string(name),
                    .space = qualifiers.space,
                    .type = qualifiers.type,
                    .head = qualifiers.text + " " + std::string(name) + declarator.extent,
                    .initializer = Compact(declarator.initializer)};
        named = NamesIn(variable.initializer);
      }
      std::ranges::copy(named, std::back_inserter(pending));
    }
    Module module{.header = header_, .kernel_name = std::string(kernel)};
    for (auto& [offset, function] : functions) module.functions.push_back(std::move(function));
    for (auto& [offset, variable] : variables) module.variables.push_back(std::move(variable));
    const Function* entry = module.FindFunction(kernel);
    if (entry == nullptr || !entry->is_kernel || !entry->defined) return std::nullopt;
    return module;
  }

 private:
  void ReadItem(Scanner& scanner) {
    Scanner ahead = scanner;
    std::string_view token = ahead.Next();
    while (IsIn(token, ".visible .extern .weak .common")) token = ahead.Next();
    if (IsIn(token, ".entry .func")) {
      const size_t start = scanner.offset();
      const Function function = ReadSignature(scanner);
      if (function.defined) scanner.SkipBlock();
      if (function.defined || !functions_.contains(function.name)) {
        functions_[function.name] = start;
      }
    } else if (ReadDirective(token, ahead)) {
      scanner = ahead;
    } else if (token.starts_with('.')) {
      const Qualifiers qualifiers = ReadQualifiers(scanner);
      for (const Declarator& each : ReadDeclarators(scanner)) {
        if (!qualifiers.text.starts_with(".extern") || !variables_.contains(each.name)) {
          variables_[each.name] = {qualifiers, each};
        }
      }
    } else {
      throw FormatError("the PTX has a stray '" + std::string(token) + "'");
    }
  }

  // False if `name` begins none.
  bool ReadDirective(std::string_view name, Scanner& scanner) {
    if (IsIn(name, ".version .address_size")) {
      header_.append(name).append(" ").append(Require(scanner)) += '\n';
    } else if (name == ".target") {
      header_.append(".target ").append(Require(scanner));
      while (scanner.Accept(",")) {
        const std::string_view option = Require(scanner);
        if (option != "debug") header_.append(", ").append(option);
      }
      header_ += '\n';
    } else if (name == ".pragma") {
      header_ += name;
      while (!header_.ends_with(';')) Append(header_, Require(scanner));
      header_ += '\n';
    } else if (name == ".file") {
      Scanner line(scanner.RestOfLine());
      const uint64_t number = IntegerIn(line.Next()).value_or(0);
      files_[number] = Unquoted(line.Next());
    } else if (name == ".section") {
      while (Require(scanner) != "{") continue;
      scanner.SkipBlock();
    } else if (name == ".alias") {
      const std::vector<Declarator> names = ReadDeclarators(scanner);
      aliases_[names.front().name] = names.back().name;
    } else if (IsIn(name, ".loc @")) {  // Old compilers write lines that begin with @@DWARF.
      scanner.RestOfLine();
    } else {
      return name == ";";
    }
    return true;
  }

  Function FunctionAt(size_t offset) const {
    Scanner scanner(text_, offset);
    Function function = ReadSignature(scanner);
    if (function.defined) ReadBody(scanner, files_, function);
    for (Statement& statement : function.body) {
      if (!statement.Is("call")) continue;
      for (std::string& operand : statement.operands) {
        const auto alias = aliases_.find(operand);
        if (alias != aliases_.end()) operand = alias->second;
      }
    }
    return function;
  }

  std::string_view text_;
  std::string header_;
  SourceFiles files_;
  std::unordered_map<std::string, size_t> functions_;
  std::unordered_map<std::string_view, std::pair<Qualifiers, Declarator>> variables_;
  std::unordered_map<std::string_view, std::string_view> aliases_;
};

}  // namespace

std::optional<Module> ParseKernel(std::string_view text, std::string_view name) {
  if (text.find(name) == std::string_view::npos) return std::nullopt;
  return Index(text).Extract(name);
}

}  // namespace fpprobe::ptx

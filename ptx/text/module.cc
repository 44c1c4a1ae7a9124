#include "ptx/text/module.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "ptx/text/scanner.h"

namespace fpprobe::ptx {
namespace {

std::string TuningText(const Function& function) {
  std::string text;
  for (const Tuning& each : function.tuning) text += "\n" + each.name + " " + each.value;
  return text;
}

template <typename Items>
auto* FindNamed(Items& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Items::value_type::name);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

bool IsIn(std::string_view word, WordList list) {
  if (word.empty()) return false;
  for (size_t at = list.find(word); at != WordList::npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool Statement::Has(WordList any_of_modifiers) const {
  return std::ranges::any_of(modifiers,
                             [&](const std::string& each) { return IsIn(each, any_of_modifiers); });
}

void Statement::Spell(std::string_view spelling) {
  modifiers.clear();
  size_t dot = spelling.find('.');
  opcode = spelling.substr(0, dot);
  while (dot != std::string_view::npos) {
    spelling.remove_prefix(dot + 1);
    dot = spelling.find('.');
    modifiers.emplace_back(spelling.substr(0, dot));
  }
}

std::string Statement::Spelling() const {
  std::string spelling = opcode;
  for (const std::string& modifier : modifiers) spelling.append(".").append(modifier);
  return spelling;
}

std::string Statement::Text() const {
  if (kind == kLabel) return text + ":";
  if (kind != kInstruction) return text;
  std::string whole = (guard.empty() ? "" : "@" + guard + " ") + Spelling();
  for (size_t i = 0; i < operands.size(); ++i) whole.append(i == 0 ? " " : ", ") += operands[i];
  return whole + ";";
}

Statement Instruction(std::string_view spelling, std::vector<std::string> operands,
                      const Statement& beside) {
  Statement instruction{.operands = std::move(operands), .line = beside.line};
  instruction.Spell(spelling);
  return instruction;
}

Statement Verbatim(std::string text) {
  return {.kind = Statement::kVerbatim, .text = std::move(text)};
}

const Local* Function::Register(std::string_view register_name) const {
  const auto found = locals.find(register_name);
  return found != locals.end() && found->second.space == "reg" ? &found->second : nullptr;
}

std::string Function::NewRegister(std::string_view type) {
  std::string added = "%fpprobe_" + std::to_string(locals.size());
  while (!locals.emplace(added, Local{"reg", std::string(type)}).second) added += '_';
  added_declarations.append(".reg .").append(type).append(" ").append(added).append(";\n");
  return added;
}

bool Function::HasTuning(WordList names) const {
  return std::ranges::any_of(tuning, [&](const Tuning& each) { return IsIn(each.name, names); });
}

void Function::RemoveTuning(WordList names) {
  std::erase_if(tuning, [&](const Tuning& each) { return IsIn(each.name, names); });
}

void Function::Splice(std::map<size_t, std::vector<Statement>> before) {
  std::vector<Statement> spliced;
  spliced.reserve(body.size());
  for (size_t i = 0; i < body.size(); ++i) {
    if (const auto found = before.find(i); found != before.end()) {
      std::ranges::move(found->second, std::back_inserter(spliced));
    }
    if (body[i].kind != Statement::kRemoved) spliced.push_back(std::move(body[i]));
  }
  body = std::move(spliced);
}

const Function* Module::FindFunction(std::string_view name) const {
  return FindNamed(functions, name);
}

const Declaration* Module::FindVariable(std::string_view name) const {
  return FindNamed(variables, name);
}

Function& Module::kernel() { return *FindNamed(functions, kernel_name); }

bool Module::AnyInstruction(const std::function<bool(const Statement&)>& test) const {
  return std::ranges::any_of(functions, [&](const Function& function) {
    return std::ranges::any_of(function.body, [&](const Statement& statement) {
      return statement.kind == Statement::kInstruction && test(statement);
    });
  });
}

void Module::Prune() {
  std::set<std::string, std::less<>> reached;
  for (std::vector<std::string_view> pending{kernel_name}; !pending.empty();) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!reached.emplace(name).second) continue;
    if (const Function* function = FindFunction(name)) {
      std::ranges::copy(OuterNames(*function), std::back_inserter(pending));
    } else if (const Declaration* variable = FindVariable(name)) {
      std::ranges::copy(NamesIn(variable->initializer), std::back_inserter(pending));
    }
  }
  const auto unreached = [&](const auto& item) { return !reached.contains(item.name); };
  std::erase_if(functions, unreached);
  std::erase_if(variables, unreached);
}

std::string Module::Text() const {
  std::string text = header;
  for (const Function& function : functions) {
    if (function.name == kernel_name) continue;
    text += function.signature + (function.is_kernel ? "" : TuningText(function)) + ";\n";
  }
  for (const Declaration& variable : variables) {
    text += variable.head + (variable.initializer.empty() ? "" : " = ") + variable.initializer;
    text += ";\n";
  }
  for (const Function& function : functions) {
    if (!function.defined) continue;
    text += function.signature + TuningText(function) + "\n{\n" + function.added_declarations;
    for (const Statement& statement : function.body) text.append(statement.Text()) += '\n';
    text += "}\n";
  }
  return text;
}

std::vector<std::string_view> NamesIn(std::string_view text) {
  std::vector<std::string_view> names;
  Scanner scanner(text);
  for (std::string_view token = scanner.Next(); !token.empty(); token = scanner.Next()) {
    if (IsName(token)) names.push_back(token.substr(0, token.find('.')));
  }
  return names;
}

std::string Renamed(
    std::string_view text,
    const std::function<std::optional<std::string>(std::string_view)>& replacement) {
  std::string renamed;
  size_t copied = 0;
  for (const std::string_view name : NamesIn(text)) {
    if (const std::optional<std::string> other = replacement(name)) {
      const size_t at = name.data() - text.data();
      renamed.append(text.substr(copied, at - copied)).append(*other);
      copied = at + name.size();
    }
  }
  return renamed.append(text.substr(copied));
}

std::vector<std::string_view> OuterNames(const Function& function) {
  std::set<std::string_view> names;
  const auto add = [&](std::string_view text) {
    for (const std::string_view name : NamesIn(text)) {
      if (!function.locals.contains(name)) names.insert(name);
    }
  };
  for (const Statement& statement : function.body) {
    if (statement.text.starts_with(".calltargets")) add(statement.text);
    std::ranges::for_each(statement.operands, add);
  }
  return {names.begin(), names.end()};
}

}  // namespace fpprobe::ptx

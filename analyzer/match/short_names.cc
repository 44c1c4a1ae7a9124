#include "analyzer/match/short_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "base/figures.h"
#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

// In bytes. 60 reach the tile size in the names of cuBLAS's kernels.
constexpr size_t kLongestWithParameters = 40;
constexpr size_t kLongestShortName = 60;
constexpr size_t kLongestOperation = 48;
constexpr size_t kLongestGemm = 80;
constexpr size_t kLongestMark = 24;
constexpr size_t kMostMarks = 3;

std::string WithoutAnonymousScopes(const std::string& name) {
  return absl::StrReplaceAll(name, {{"(anonymous namespace)::", ""}});
}

std::string WithoutScopes(std::string name) {
  static const RE2 kScope(R"(\b\w+::)");
  RE2::GlobalReplace(&name, kScope, "");
  return name;
}

// A generated name may end in the alignment that it needs, which says why the library chose it.
std::string CutKeepingAlignment(const std::string& word, size_t most_bytes) {
  static const RE2 kAlignment(R"(_(align\d+))");
  std::string text = CutShort(word, most_bytes);
  std::string alignment;
  const bool is_lost =
      RE2::PartialMatch(word, kAlignment, &alignment) && text.find(alignment) == std::string::npos;
  return is_lost ? text + alignment : text;
}

// A library's kernels share a few templates, and differ in the operation that those are given.
// Wrappers come before what they wrap, so the last such word says most.
std::string ArgumentsInBrief(const std::string& qualified) {
  static const RE2 kOperation(
      R"(\b(\w*(?:[Ff]unctor|_kernel|KernelImpl|Ops?\b|_op\b|gemm)\w*|plus|multiplies)\b)");
  static const RE2 kFirst(R"(^<([\w ]{1,16}),)");
  const size_t start = qualified.find('<');
  if (start == std::string::npos) return "";
  re2::StringPiece rest(qualified.data() + start, qualified.size() - start);
  std::string word;
  while (RE2::FindAndConsume(&rest, kOperation, &word)) {
  }
  if (!word.empty()) return absl::StrCat("<…", word.substr(0, kLongestOperation), "…>");
  return RE2::PartialMatch(rest, kFirst, &word) ? absl::StrCat("<", word, ", …>") : "<…>";
}

// One of the names that have the same short form.
struct Namesake {
  // Its words without numbers and scopes, with the numbers, and with both. Types say more than
  // sizes.
  std::array<std::vector<std::string>, 3> words;
  std::vector<std::string> marks;
};

Namesake NamesakeOf(const KernelName& name) {
  Namesake namesake;
  // Generated names are one long identifier, in which underscores part the words.
  const bool is_generated = name.bare == name.qualified && name.bare.size() > kLongestShortName;
  const auto words_of = [&](const std::string& text) -> std::vector<std::string> {
    return absl::StrSplit(text,
                          absl::ByAnyChar(is_generated ? " :,<>()[]{}#*&_" : " :,<>()[]{}#*&"),
                          absl::SkipEmpty());
  };
  const std::string text =
      absl::StrReplaceAll(WithoutAnonymousScopes(name.full), {{"unsigned ", "u"}});
  namesake.words[1] = words_of(WithoutScopes(text));
  namesake.words[2] = words_of(text);
  for (const std::string& word : namesake.words[1]) {
    if (!absl::ascii_isdigit(word.front())) namesake.words[0].push_back(word);
  }
  return namesake;
}

std::string_view WordAt(const std::vector<std::string>& words, size_t place) {
  return place < words.size() ? std::string_view(words[place]) : std::string_view();
}

std::optional<size_t> FirstDifference(const std::vector<Namesake*>& group, size_t kind) {
  const std::vector<std::string>& first = group.front()->words[kind];
  std::optional<size_t> place;
  for (const Namesake* other : group) {
    if (other->words[kind] == first) continue;
    const size_t at = std::ranges::mismatch(first, other->words[kind]).in1 - first.begin();
    place = std::min(place.value_or(at), at);
  }
  return place;
}

// Marks each with its word at the first place where they differ, and goes on among those that
// share that word too.
void TellApart(const std::vector<Namesake*>& group, size_t marks_left) {
  if (group.size() < 2 || marks_left == 0) return;
  for (const size_t kind : {0, 1, 2}) {
    const std::optional<size_t> place = FirstDifference(group, kind);
    if (!place) continue;
    std::map<std::string_view, std::vector<Namesake*>> by_word;
    for (Namesake* member : group) {
      const std::string_view word = WordAt(member->words[kind], *place);
      if (!word.empty()) member->marks.push_back(CutShort(word, kLongestMark));
      by_word[word].push_back(member);
    }
    for (const auto& [word, alike] : by_word) TellApart(alike, marks_left - 1);
    return;
  }
}

}  // namespace

std::string CutShort(std::string_view text, size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  while (most_bytes > 0 && IsContinuationByte(text[most_bytes])) --most_bytes;
  return std::string(text.substr(0, most_bytes)) + "…";
}

std::string ShortName(const KernelName& name) {
  if (name.full.size() <= kLongestWithParameters) return name.full;
  std::string qualified = WithoutAnonymousScopes(name.qualified);
  if (qualified.size() <= kLongestWithParameters) return qualified;
  // CUTLASS's entry point says nothing, and its one argument is the kernel's name.
  static const RE2 kCutlassEntry(R"(cutlass::Kernel2?<(\w+)>)");
  if (std::string gemm; RE2::FullMatch(qualified, kCutlassEntry, &gemm)) {
    return CutKeepingAlignment(gemm, kLongestGemm);
  }
  std::string unscoped = WithoutScopes(qualified);
  if (unscoped.size() <= kLongestShortName) return unscoped;
  return CutKeepingAlignment(WithoutScopes(WithoutAnonymousScopes(name.bare)), kLongestShortName) +
         ArgumentsInBrief(qualified);
}

std::vector<std::string> DistinctShortNames(std::span<const KernelName* const> names) {
  std::map<std::string_view, std::string> by_full_name;
  std::map<std::string, std::vector<const KernelName*>> groups;
  for (const KernelName* name : names) {
    if (by_full_name.emplace(name->full, "").second) groups[ShortName(*name)].push_back(name);
  }
  std::map<std::string, size_t> uses;
  for (const auto& [short_name, group] : groups) {
    std::vector<Namesake> namesakes(group.size());
    std::vector<Namesake*> members;
    for (size_t i = 0; group.size() > 1 && i < group.size(); ++i) {
      members.push_back(&(namesakes[i] = NamesakeOf(*group[i])));
    }
    TellApart(members, kMostMarks);
    for (size_t i = 0; i < group.size(); ++i) {
      std::string text = short_name;
      const std::vector<std::string>& marks = namesakes[i].marks;
      if (!marks.empty()) absl::StrAppend(&text, " [", absl::StrJoin(marks, ", "), "]");
      if (const size_t use = ++uses[text]; use > 1) absl::StrAppend(&text, " #", use);
      by_full_name[group[i]->full] = std::move(text);
    }
  }
  std::vector<std::string> short_names;
  short_names.reserve(names.size());
  for (const KernelName* name : names) short_names.push_back(by_full_name[name->full]);
  return short_names;
}

std::string AndOtherKernels(const std::string& name, size_t others) {
  return others == 0 ? name
                     : name + " and " + FormatCountOf(others, "other kernel", "other kernels");
}

}  // namespace fpprobe::analyzer

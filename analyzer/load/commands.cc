#include "analyzer/load/commands.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

namespace fpprobe::analyzer {
namespace {

using Words = std::vector<std::string>;

// The program, and each word at which the command parts from another that began like it.
std::string NameAt(const Words& words, const std::set<size_t>& forks) {
  std::string name = words.empty() ? "" : words[0];
  for (const size_t fork : forks) {
    if (fork == 0 || fork >= words.size()) continue;
    // A bare value says little without its option.
    const std::string& before = words[fork - 1];
    if (before.starts_with('-') && before.find('=') == std::string::npos &&
        !words[fork].starts_with('-') && !forks.contains(fork - 1)) {
      absl::StrAppend(&name, " ", before);
    }
    absl::StrAppend(&name, " ", words[fork]);
  }
  return name;
}

// In sorted order, a command shares with any other the least that the neighbours between them
// share. So one sweep each way finds all of its forks.
template <typename Sorted>
void AddForks(Sorted&& commands) {
  std::set<size_t> forks;
  const Words* before = nullptr;
  for (auto& [words, its_forks] : std::forward<Sorted>(commands)) {
    if (before != nullptr) {
      const size_t shared = std::ranges::mismatch(words, *before).in1 - words.begin();
      forks.erase(forks.upper_bound(shared), forks.end());
      forks.insert(shared);
    }
    its_forks.insert(forks.begin(), forks.end());
    before = &words;
  }
}

void Shorten(std::vector<Run>& runs, Words Run::*command, std::string Run::*name) {
  std::map<Words, std::set<size_t>> forks;
  std::vector<decltype(forks)::iterator> entries;
  entries.reserve(runs.size());
  for (const Run& run : runs)
    entries.push_back(forks.try_emplace(CommandWords(run.*command)).first);
  AddForks(forks);
  AddForks(std::views::reverse(forks));
  for (size_t i = 0; i < runs.size(); ++i) {
    const auto& [words, its_forks] = *entries[i];
    if (!words.empty()) runs[i].*name = NameAt(words, its_forks);
  }
}

}  // namespace

Words CommandWords(const Words& command) {
  static const RE2 kFolders(R"([^ =:,'"]*/([^/]))");
  Words words;
  for (std::string word : command) {
    // A word that is one path may hold spaces. A script begins as one may, and has options too.
    const size_t last = word.rfind('/', word.size() - 2);
    if (last != std::string::npos && (word[0] == '/' || word[0] == '.') && word.find(" -") > last) {
      word.erase(0, last + 1);
    }
    RE2::GlobalReplace(&word, kFolders, R"(\1)");
    for (const absl::string_view piece : absl::StrSplit(word, ' ', absl::SkipEmpty())) {
      words.emplace_back(piece);
    }
  }
  return words;
}

void ShortenCommands(std::vector<Run>& runs) {
  Shorten(runs, &Run::command, &Run::short_command);
  Shorten(runs, &Run::test_command, &Run::test);
}

}  // namespace fpprobe::analyzer

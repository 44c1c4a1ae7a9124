#include "analyzer/match/aligned_lines.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>

#include "analyzer/match/alignment.h"

namespace fpprobe::analyzer {
namespace {

// Beyond so many pairs of lines, or where no line changed, lines are paired by their numbers.
constexpr size_t kMostLinePairs = 1 << 20;

struct CodeLine {
  SourceLine place;
  Mix code;  // Static, so that other data doesn't make it another line.
  Mix shown;
  CodeLine* partner = nullptr;
};

using FileLines = std::vector<CodeLine*>;  // In order.
using LinePairs = std::vector<Sides<CodeLine*>>;

std::map<SourceLine, CodeLine> CodeLinesOf(const KernelProfile* side, Basis basis) {
  std::map<SourceLine, CodeLine> lines;
  const KernelMix* shown = side != nullptr && side->code ? side->code->MixOn(basis) : nullptr;
  if (shown == nullptr) return lines;
  const auto add = [&](const KernelMix& mix, Mix CodeLine::*sum) {
    for (const auto& [line, of_line] : mix.by_line) {
      const SourceLine place = line.WithoutFolders();
      (lines.try_emplace(place, CodeLine{place}).first->second.*sum).AddScaled(of_line, 1);
    }
  };
  add(side->code->static_mix, &CodeLine::code);
  add(*shown, &CodeLine::shown);
  return lines;
}

// Above 0 for lines that are more alike than not. Unrolling changes how many instructions a line
// has and leaves their proportions, so those count for more.
double LineLikeness(const Mix& a, const Mix& b) {
  constexpr double kOfProportions = 0.6;
  if (a.total == 0 || b.total == 0) return -1;
  if (a.by_class == b.by_class) return 1;
  double proportions = 0;
  double shared = 0;
  for (size_t i = 0; i < a.by_class.size(); ++i) {
    proportions += std::min(a.by_class[i] / a.total, b.by_class[i] / b.total);
    shared += std::min(a.by_class[i], b.by_class[i]);
  }
  return kOfProportions * proportions +
         (1 - kOfProportions) * shared / (a.total + b.total - shared) - 0.5;
}

int64_t ShiftOf(const CodeLine* a, const CodeLine* b) {
  return int64_t{b->place.line} - int64_t{a->place.line};
}

struct Alignment {
  double score = 0;
  LinePairs pairs;  // In order.
};

Alignment AlignFiles(const FileLines& a, const FileLines& b) {
  if (a.empty() || b.empty()) return {};
  // Where both ends moved alike, so did most lines, however other flags changed their code.
  constexpr double kForKeepingItsPlace = 0.3;
  const int64_t shift = ShiftOf(a.front(), b.front());
  const bool moved_whole = a.size() > 1 && shift == ShiftOf(a.back(), b.back());
  const auto [score, pairs] = AlignIndices(a.size(), b.size(), [&](size_t i, size_t j) {
    const bool in_place = moved_whole && ShiftOf(a[i], b[j]) == shift;
    return LineLikeness(a[i]->code, b[j]->code) + (in_place ? kForKeepingItsPlace : 0);
  });
  Alignment alignment{score};
  for (const auto& [i, j] : pairs) alignment.pairs.push_back({a[i], b[j]});
  return alignment;
}

void Join(CodeLine* a, CodeLine* b) {
  a->partner = b;
  b->partner = a;
}

// A line whose paired neighbours moved alike was edited where it stands, whatever its code is now.
void JoinEditedLines(const FileLines& a, const FileLines& b, const LinePairs& pairs) {
  auto next = pairs.begin();
  for (CodeLine* line : a) {
    if (next != pairs.end() && (*next)[0] == line) {
      ++next;
      continue;
    }
    const Sides<CodeLine*>& before = next == pairs.begin() ? *next : *std::prev(next);
    const Sides<CodeLine*>& after = next == pairs.end() ? before : *next;
    const int64_t shift = ShiftOf(before[0], before[1]);
    if (shift != ShiftOf(after[0], after[1])) continue;
    const auto other = std::ranges::lower_bound(
        b, shift, {}, [&](const CodeLine* candidate) { return ShiftOf(line, candidate); });
    if (other != b.end() && ShiftOf(line, *other) == shift && (*other)->partner == nullptr) {
      Join(line, *other);
    }
  }
}

// The files that are most alike go first, and each further pair gets the lines that are left.
void JoinByCode(Sides<std::map<SourceLine, CodeLine>>& lines) {
  Sides<std::map<std::string_view, FileLines>> files;
  for (size_t side = 0; side < lines.size(); ++side) {
    for (auto& [place, line] : lines[side]) files[side][place.file].push_back(&line);
  }
  std::multimap<std::pair<bool, double>, Sides<FileLines*>, std::greater<>> ranked;
  for (auto& [a_name, a] : files[0]) {
    for (auto& [b_name, b] : files[1]) {
      const double score = AlignFiles(a, b).score;
      const bool is_sure = a_name == b_name && score > std::ssize(a) / 2.0;
      // In another file, one line that is alike is chance.
      if (a_name == b_name || score > 1) ranked.insert({{is_sure, score}, {&a, &b}});
    }
  }
  for (const auto& [rank, pair] : ranked) {
    for (FileLines* file : pair) {
      std::erase_if(*file, [](const CodeLine* line) { return line->partner != nullptr; });
    }
    const auto& [a, b] = pair;
    const Alignment alignment = AlignFiles(*a, *b);
    if (alignment.pairs.empty() ||
        (alignment.score <= 1 && a->front()->place.file != b->front()->place.file)) {
      continue;
    }
    for (const auto& [in_a, in_b] : alignment.pairs) Join(in_a, in_b);
    JoinEditedLines(*a, *b, alignment.pairs);
  }
}

}  // namespace

std::vector<AlignedLine> AlignLines(const Sides<const KernelProfile*>& sides, Basis basis) {
  Sides<std::map<SourceLine, CodeLine>> lines = {CodeLinesOf(sides[0], basis),
                                                 CodeLinesOf(sides[1], basis)};
  auto& [a, b] = lines;
  const auto is_unchanged = [](const auto& x, const auto& y) {
    return x.first == y.first && x.second.code.by_class == y.second.code.by_class;
  };
  if (a.size() * b.size() > kMostLinePairs || std::ranges::equal(a, b, is_unchanged)) {
    for (auto& [place, line] : a) {
      if (const auto same = b.find(place); same != b.end()) Join(&line, &same->second);
    }
  } else {
    JoinByCode(lines);
  }
  // A removed line follows the line that it followed in a.
  std::multimap<SourceLine, AlignedLine> rows;
  for (const auto& [place, line] : b) {
    const CodeLine* old = line.partner;
    rows.insert({place, old != nullptr ? AlignedLine{{old->place, place}, {old->shown, line.shown}}
                                       : AlignedLine{{std::nullopt, place}, {Mix(), line.shown}}});
  }
  SourceLine last;
  for (const auto& [place, line] : a) {
    if (line.partner != nullptr) {
      last = line.partner->place;
    } else {
      rows.insert({last, {{place, std::nullopt}, {line.shown, Mix()}}});
    }
  }
  std::vector<AlignedLine> aligned;
  aligned.reserve(rows.size());
  for (const auto& [place, row] : rows) aligned.push_back(row);
  return aligned;
}

}  // namespace fpprobe::analyzer

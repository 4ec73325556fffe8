#include "formats/shards/marks.h"

#include <algorithm>

#include "tokenmill/error.h"

namespace tokenmill {
namespace {

// The size if there is none.
std::size_t first(Mark mark, Marks marks) { return std::ranges::find(marks, mark) - marks.begin(); }

}  // namespace

Marks marks_of(const Batch& batch, std::size_t begin, std::size_t end) {
  if (batch.marks.size() != batch.tokens.values.size()) {
    throw Error("some tokens came without their loss mask, which is a bug in tokenmill");
  }
  return {batch.marks.data() + batch.tokens.offsets[begin],
          batch.marks.data() + batch.tokens.offsets[end]};
}

std::string_view fault_in(Marks marks, Training training) {
  const bool is_pair = training == Training::kDpo;
  if (marks.empty()) return "has no trained token";
  if (std::ranges::max(marks) > (is_pair ? kStartsRejected : kTrained))
    return "has an unknown mark";
  if (marks[0] != kUntrained) return "has a mark on its first token";
  if (is_pair && std::ranges::count(marks, kStartsRejected) != 1) return "is not two conversations";
  const std::size_t second = first(kStartsRejected, marks);
  if (first(kTrained, marks) >= second) return "has no trained token";
  if (is_pair && first(kTrained, marks.subspan(second)) == marks.size() - second) {
    return "has no trained token in its rejected conversation";
  }
  return {};
}

PairCuts pair_cuts(std::span<const std::uint32_t> tokens, Marks marks) {
  const std::size_t second = first(kStartsRejected, marks);
  const auto untrained = tokens.first(
      std::min(first(kTrained, marks.first(second)), first(kTrained, marks.subspan(second))));
  const auto differs = std::ranges::mismatch(untrained, tokens.subspan(second)).in1;
  return {.prompt = static_cast<std::size_t>(differs - untrained.begin()), .rejected = second};
}

}  // namespace tokenmill

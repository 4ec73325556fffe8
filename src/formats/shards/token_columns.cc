#include "formats/shards/token_columns.h"

#include <algorithm>

namespace tokenmill {
namespace {

using Values = std::span<const std::int32_t>;

constexpr std::int32_t kIgnored = -100;

constexpr std::array<std::string_view, 1> kDocument{"input_ids"};
constexpr std::array<std::string_view, 2> kConversation{"input_ids", "labels"};
constexpr std::array<std::string_view, 3> kPair{"prompt_ids", "chosen_ids", "rejected_ids"};

void append_ids(Values ids, Batch& batch) {
  batch.tokens.values.append({reinterpret_cast<const std::uint32_t*>(ids.data()), ids.size()});
}

bool join_conversation(Values ids, Values labels, Batch& batch) {
  if (ids.empty() || ids.size() != labels.size()) return false;
  append_ids(ids, batch);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (labels[i] != ids[i] && labels[i] != kIgnored) return false;
    batch.marks.push_back(labels[i] == kIgnored ? kUntrained : kTrained);
  }
  return true;
}

bool join_half(Values prompt, Values answer, Mark opening, Batch& batch) {
  if (answer.empty()) return false;
  append_ids(prompt, batch);
  append_ids(answer, batch);
  const std::size_t size = prompt.size() + answer.size();
  std::uint8_t* const marks = batch.marks.room_for(size);
  std::fill_n(marks, prompt.size(), kUntrained);
  std::fill_n(marks + prompt.size(), answer.size(), kTrained);
  marks[0] = opening;
  batch.marks.set_end(marks + size);
  return true;
}

}  // namespace

TokenColumns::TokenColumns(Training training) : names_(kDocument), training_(training) {
  if (training == Training::kSft) names_ = kConversation;
  if (training == Training::kDpo) names_ = kPair;
}

bool TokenColumns::has(std::string_view name) const {
  return std::ranges::find(names_, name) != names_.end();
}

TokenLists TokenColumns::split(std::span<const std::uint32_t> tokens, Marks marks) const {
  // Not a sink's, since thousands can be open.
  thread_local std::array<TokenList, kMost> lists;
  thread_local Buffer<std::int32_t> labels;
  const Values ids(reinterpret_cast<const std::int32_t*>(tokens.data()), tokens.size());
  Lists values{ids};
  if (training_ == Training::kSft) {
    labels.resize(ids.size());
    std::ranges::transform(ids, marks, labels.begin(), [](std::int32_t id, std::uint8_t mark) {
      return mark == kTrained ? id : kIgnored;
    });
    values[1] = labels;
  } else if (training_ == Training::kDpo) {
    const auto [prompt, rejected] = pair_cuts(tokens, marks);
    values = {ids.first(prompt), ids.first(rejected).subspan(prompt),
              ids.subspan(rejected + prompt)};
  }
  for (std::size_t i = 0; i < names_.size(); ++i) lists[i] = {names_[i], values[i]};
  return {lists.data(), names_.size()};
}

TokenLists TokenColumns::split(const Batch& batch, std::size_t row) const {
  if (empty()) return {};
  return split(batch.tokens.slice(row, row + 1),
               has_marks() ? marks_of(batch, row, row + 1) : Marks());
}

bool TokenColumns::join(const Lists& lists, Batch& batch) const {
  if (empty()) return true;
  bool is_sound = !lists[0].empty();
  if (training_ == Training::kDpo) {
    is_sound = join_half(lists[0], lists[1], kUntrained, batch) &&
               join_half(lists[0], lists[2], kStartsRejected, batch);
  } else if (training_ == Training::kSft) {
    is_sound = join_conversation(lists[0], lists[1], batch);
  } else {
    append_ids(lists[0], batch);
  }
  batch.tokens.end_row();
  return is_sound;
}

}  // namespace tokenmill

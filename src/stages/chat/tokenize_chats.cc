#include <algorithm>
#include <span>
#include <vector>

#include "chat/typesetter.h"
#include "chat/unusable.h"
#include "stages/chat/chat_stages.h"
#include "tokenmill/training.h"

namespace tokenmill {
namespace {

class TokenizeChats final : public Stage {
 public:
  TokenizeChats(const TokenizerModel& model, const ChatTemplate& chat_template, MaskRules rules)
      : encoder_(model.new_encoder()),
        typesetter_(chat_template, rules.parse_markers),
        rules_(rules) {}

  void run(Batch& batch) override {
    load(batch);
    typesetter_.run(std::span(chats_).first(count_), std::span(typesets_).first(count_));
    encode(batch);
    std::size_t next = 0;
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      const std::size_t first = next;
      while (next < count_ && rows_[next] == row) ++next;
      if (batch.rows[row].dropped == nullptr) add_document(first, next, batch.rows[row], batch);
      batch.tokens.end_row();
    }
  }

 private:
  // A pair becomes two conversations.
  void load(const Batch& batch) {
    count_ = 0;
    rows_.clear();
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      if (chats_.size() < count_ + 2) chats_.resize(count_ + 2);
      const Conversation& chat = chats_[count_];
      load_conversation(batch, row, chats_[count_++]);
      if (!chat.rejected.empty()) {
        Conversation& other = chats_[count_++] = chat;
        other.messages.resize(chat.prompt_size);
        other.messages.insert(other.messages.end(), chat.rejected.begin(), chat.rejected.end());
      }
      rows_.resize(count_, row);
    }
    if (typesets_.size() < count_) typesets_.resize(count_);
  }

  void encode(Batch& batch) {
    texts_.clear();
    for (const Typeset& typeset : std::span(typesets_).first(count_)) {
      texts_.push_back(typeset.dropped == nullptr ? MarkedText{typeset.text, typeset.literal}
                                                  : MarkedText());
    }
    const auto start = [this] {
      ids_.clear();
      ranges_.clear();
      offsets_.assign(1, 0);
    };
    try {
      start();
      if (count_ > 0) encoder_->encode_located(texts_, ids_, ranges_, offsets_);
      return;
    } catch (const Error&) {
      start();
    }
    for (std::size_t i = 0; i < count_; ++i) {
      try {
        encoder_->encode_located({&texts_[i], 1}, ids_, ranges_, offsets_);
      } catch (const Error& error) {
        offsets_.push_back(ids_.size());
        if (!batch.rows[rows_[i]].rejected) batch.reject_row(rows_[i], error.what());
      }
    }
  }

  void add_document(std::size_t first, std::size_t end, Row& row, Batch& batch) {
    Buffer<TokenId>& tokens = batch.tokens.values;
    const std::size_t begin = tokens.size();
    std::size_t last_begin = begin;
    for (std::size_t i = first; i < end && row.dropped == nullptr; ++i) {
      last_begin = tokens.size();
      row.dropped = add_conversation(i, row, batch);
    }
    if (row.dropped == nullptr && last_begin != begin) {
      batch.marks[last_begin] = kStartsRejected;
      // After trimming or truncating.
      if (std::equal(&tokens[begin], &tokens[last_begin], &tokens[last_begin], tokens.end())) {
        row.dropped = unusable::kSameAnswers;
      }
    }
    if (row.dropped == nullptr) return;
    tokens.resize(begin);
    batch.marks.resize(begin);
  }

  // Returns the reason to drop it, or null.
  const char* add_conversation(std::size_t i, Row& row, Batch& batch) {
    if (typesets_[i].dropped != nullptr) return typesets_[i].dropped;
    std::size_t length = offsets_[i + 1] - offsets_[i];
    row.losses |= typesets_[i].losses;
    if (length > rules_.max_length) {
      if (!rules_.truncate) return unusable::kTooLong;
      length = rules_.max_length;
      row.losses |= kTruncated;
    }
    if (length == 0) return unusable::kNothingToTrain;
    batch.tokens.values.append({ids_.data() + offsets_[i], length});
    const std::span marks(batch.marks.room_for(length), length);
    batch.marks.set_end(marks.data() + length);
    const bool trains_all = rules_.train_on == MaskRules::TrainOn::kAll;
    std::ranges::fill(marks, trains_all ? kTrained : kUntrained);
    if (!trains_all) mark_answers(i, marks);
    marks[0] = kUntrained;  // Nothing predicts it.
    return std::ranges::find(marks, kTrained) == marks.end() ? unusable::kNothingToTrain : nullptr;
  }

  // A token that is only partly in an answer counts, as it does in transformers.
  void mark_answers(std::size_t i, std::span<std::uint8_t> marks) const {
    const std::vector<Message>& messages = chats_[i].messages;
    const std::vector<ByteRange>& answers = typesets_[i].answers;
    const std::span ranges(ranges_.data() + offsets_[i], marks.size());
    std::size_t number = 0;
    for (std::size_t turn = 0; turn < messages.size(); ++turn) {
      if (messages[turn].role != Role::kAssistant) continue;
      const ByteRange answer = answers[number++];
      if (!messages[turn].trained || turn < chats_[i].prompt_size || answer.begin == answer.end ||
          (rules_.train_on == MaskRules::TrainOn::kLast && number < answers.size())) {
        continue;
      }
      const auto is_before = [answer](ByteRange token) {
        return token.end <= answer.begin && token.begin < answer.begin;
      };
      for (auto token = std::ranges::partition_point(ranges, is_before);
           token != ranges.end() && token->begin < answer.end; ++token) {
        marks[token - ranges.begin()] = kTrained;
      }
    }
  }

  std::unique_ptr<Encoder> encoder_;
  Typesetter typesetter_;
  MaskRules rules_;

  // The batch's conversations are the first `count_` of each.
  std::size_t count_ = 0;
  std::vector<Conversation> chats_;
  std::vector<std::size_t> rows_;
  std::vector<Typeset> typesets_;
  std::vector<MarkedText> texts_;
  Buffer<TokenId> ids_;
  Buffer<ByteRange> ranges_;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace

std::unique_ptr<Stage> tokenize_chats_stage(const TokenizerModel& model,
                                            const ChatTemplate& chat_template, MaskRules rules) {
  return std::make_unique<TokenizeChats>(model, chat_template, rules);
}

}  // namespace tokenmill

#include "tokenmill/tokenizer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tokenizer/eos.h"
#include "tokenizer/native_model.h"
#include "tokenizer/replace.h"
#include "tokenizer/tokenizer_files.h"

namespace tokenmill {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// `bytes`, with its special token renamed, and `extra` among the top-level settings.
std::shared_ptr<const NativeModel> variant(const std::string& special,
                                           const std::string& config = "",
                                           const std::string& extra = "") {
  TokenizerFiles files = find_tokenizer_files("bytes").value_or(TokenizerFiles{});
  std::string json(files.json.view());
  files.json = json.replace(json.find("<|endoftext|>"), 13, special).insert(1, extra);
  files.config = config;
  return load_native_model(files);
}

TEST(Tokenizer, EncodesAndDecodes) {
  const Tokenizer tokenizer = Tokenizer::load("bytes");
  EXPECT_THAT(tokenizer.encode("é<|endoftext|>"), ElementsAre(0xC3, 0xA9, 256));
  EXPECT_EQ(tokenizer.encode("<|endoftext|>", {.parse_special_tokens = false}).size(), 13);
  EXPECT_EQ(tokenizer.decode(std::vector<TokenId>{'a', 0xC3, 256, 999}), "a\uFFFD");
  EXPECT_EQ(tokenizer.decode(std::vector<TokenId>{256}, false), "<|endoftext|>");
  EXPECT_THAT([&] { return tokenizer.encode("\xFF"); }, ThrowsMessage<Error>(HasSubstr("UTF-8")));
}

TEST(Tokenizer, KeepsTheOrderOfABatchOnManyThreads) {
  std::vector<std::string> texts;
  texts.reserve(300);
  for (int i = 0; i < 300; ++i) texts.emplace_back(i * 40, static_cast<char>('a' + (i % 26)));
  const std::vector<std::string_view> views(texts.begin(), texts.end());
  const TokenBatch batch = Tokenizer::load("bytes").encode_batch(views, {}, 5);
  ASSERT_EQ(batch.size(), texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    ASSERT_EQ(std::string(batch[i].begin(), batch[i].end()), texts[i]);
  }
}

TEST(Encoder, AddsEosUnlessItIsThere) {
  const std::vector<std::string_view> texts{"a", "", "b</s>"};
  const auto model = variant("</s>");
  Buffer<TokenId> ids;
  std::vector<std::uint64_t> offsets;
  model->new_encoder()->encode(texts, {}, 256, ids, offsets);
  EXPECT_THAT(std::vector(ids.begin(), ids.end()), ElementsAre('a', 256, 256, 'b', 256));
  EXPECT_THAT(offsets, ElementsAre(2, 3, 5));
}

TEST(Encoder, SeesAnEosThatEndsAPieceWhichIsNotYetInTheCache) {
  TokenizerFiles files = find_tokenizer_files("bytes").value_or(TokenizerFiles{});
  files.json = replaced(files.json.view(), R"("use_regex":false)", R"("use_regex":true)");
  std::vector<std::string> texts;
  std::string expected;
  std::vector<std::uint64_t> ends;
  for (int i = 0; i < 5000; ++i) {
    texts.push_back(i % 7 == 0 ? "" : std::to_string(i % 3000).append(i % 3, 'x'));
    expected.append(texts.back()).append(texts.back().ends_with('1') ? "" : "1");
    ends.push_back(expected.size());
  }
  const std::vector<std::string_view> views(texts.begin(), texts.end());
  Buffer<TokenId> ids;
  std::vector<std::uint64_t> offsets;
  load_native_model(files)->new_encoder()->encode(views, {}, '1', ids, offsets);
  EXPECT_EQ(std::string(ids.begin(), ids.end()), expected);
  EXPECT_EQ(offsets, ends);
}

TEST(Tokenizer, NamesTheFirstInvalidTextOfABatchOnManyThreads) {
  const std::string valid(100000, 'a');
  std::vector<std::string_view> texts(40, valid);
  texts[17] = texts[31] = "\xFF";
  EXPECT_THAT([&] { return Tokenizer::load("bytes").encode_batch(texts, {}, 5); },
              ThrowsMessage<Error>(HasSubstr("text 17 ")));
}

TEST(Eos, ComesFromTheFlagThenTheConfigThenTheVocabulary) {
  EXPECT_EQ(choose_eos(*variant("</s>", R"({"eos_token":"a"})"), "b").id, 'b');
  EXPECT_EQ(choose_eos(*variant("</s>", R"({"eos_token":"a"})"), "none").id, std::nullopt);
  EXPECT_EQ(choose_eos(*variant("</s>", R"({"eos_token":"a"})"), "").id, 'a');
  EXPECT_EQ(choose_eos(*variant("</s>", R"({"eos_token":{"content":"a"}})"), "").id, 'a');
  EXPECT_EQ(choose_eos(*variant("</s>", R"({"eos_token":null})"), "").id, 256);
  EXPECT_EQ(choose_eos(*variant("</s>"), "").id, 256);
  EXPECT_EQ(choose_eos(*variant("</s>", "{}"), "").id, 256);
  const std::string unlimited = R"({"model_max_length":1000000000000000019884624838656,)";
  EXPECT_EQ(choose_eos(*variant("</s>", unlimited + R"("eos_token":"a"})"), "").id, 'a');
}

TEST(Eos, IsLeftToATokenizerThatClosesDocumentsItself) {
  const auto model = variant(
      "[SEP]", "", R"("post_processor":{"type":"BertProcessing","cls":["a",97],"sep":["b",256]},)");
  EXPECT_EQ(choose_eos(*model, "").id, std::nullopt);
}

TEST(Eos, WarnsOfAChatTurnMarkerUnlessItWasAskedFor) {
  const auto model = variant("<|im_end|>", R"({"eos_token":"<|im_end|>"})");
  EXPECT_THAT(choose_eos(*model, "").warning, HasSubstr("--eos"));
  EXPECT_EQ(choose_eos(*model, "<|im_end|>").warning, "");
}

TEST(Eos, IsNeverGuessed) {
  EXPECT_THAT([] { choose_eos(*variant("<odd>"), ""); },
              ThrowsMessage<UsageError>(HasSubstr("--eos")));
  EXPECT_THAT([] { choose_eos(*variant("</s>"), "<eos>"); },
              ThrowsMessage<UsageError>(HasSubstr("--eos '</s>'")));
  EXPECT_THAT([] { choose_eos(*variant("</s>", "{"), ""); },
              ThrowsMessage<Error>(HasSubstr("tokenizer_config.json")));
}

}  // namespace
}  // namespace tokenmill

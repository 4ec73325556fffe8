#include "tokenizer/pieces/piece_encoder.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "tokenizer/bpe/bpe_merger.h"
#include "tokenizer/bpe/reference_bpe.h"
#include "tokenizer/byte_alphabet.h"

namespace tokenmill {
namespace {

constexpr std::array<std::string_view, 10> kChars{"a", "b",  " ",  {"\0", 1}, "é",
                                                  "я", "漢", "漼", "æ",       "🌾"};
constexpr std::size_t kMerges = 300;

std::string random_piece(std::mt19937& random, std::size_t max_chars) {
  const std::size_t first = random() % kChars.size();
  const std::size_t kinds = 1 + (random() % 4);
  std::string piece;
  for (std::size_t left = 1 + (random() % max_chars); left != 0; --left) {
    piece += kChars[(first + (random() % kinds)) % kChars.size()];
  }
  return piece;
}

// Merges that do apply to random pieces, across characters' edges too, in a shuffled order.
BpeSpec random_bpe(std::mt19937& random, TokenId id_step, bool ignore_merges,
                   std::size_t merges = kMerges) {
  BpeSpec spec{Vocabulary(256 + (2 * kMerges)), {}, false};
  Vocabulary& vocabulary = spec.vocabulary;
  const auto id_for = [&](const std::string& bytes) {
    if (vocabulary.find(bytes) == kNoToken) {
      vocabulary.add(byte_alphabet::spell(bytes), vocabulary.token_count() * id_step);
    }
    return vocabulary.find(bytes);
  };
  for (int byte = 0; byte < 256; ++byte) id_for(std::string(1, static_cast<char>(byte)));
  while (spec.merges.size() < merges) {
    const std::vector<TokenId> ids = ReferenceBpe(spec).encode(random_piece(random, 10));
    if (ids.size() < 2) continue;
    const std::size_t at = random() % (ids.size() - 1);
    const std::string joined =
        std::string(vocabulary.bytes(ids[at])).append(vocabulary.bytes(ids[at + 1]));
    spec.merges.push_back({ids[at], ids[at + 1], id_for(joined)});
  }
  std::shuffle(spec.merges.begin() + static_cast<std::ptrdiff_t>(merges / 4), spec.merges.end(),
               random);
  for (std::size_t i = 0; i < kMerges; ++i) id_for(random_piece(random, 6));
  spec.ignore_merges = ignore_merges;
  return spec;
}

class PieceEncoderTest : public testing::TestWithParam<std::tuple<TokenId, bool, std::size_t>> {};

TEST_P(PieceEncoderTest, AgreesWithTheDefinition) {
  const auto [id_step, ignore_merges, cache_bytes] = GetParam();
  std::mt19937 random(id_step + cache_bytes);
  const BpeSpec spec = random_bpe(random, id_step, ignore_merges);
  const ReferenceBpe reference(spec);
  const Bpe bpe(spec.vocabulary, spec.merges, ignore_merges);
  BpeMerger merger(bpe);
  PieceEncoder encoder(merger, spec.vocabulary.id_limit(), cache_bytes);

  for (int round = 0; round < 12; ++round) {
    std::string text;
    std::vector<std::uint32_t> bounds{0};
    std::vector<TokenId> expected;
    for (int i = 0; i < 1500; ++i) {
      const std::string piece = random_piece(random, i % 100 == 0 ? 150 : 12);
      text += piece;
      bounds.push_back(text.size());
      for (const TokenId id : reference.encode(piece)) expected.push_back(id);
    }
    Buffer<char> padded;
    char* const start = padded_room(padded, text.size());
    text.copy(start, text.size());
    for (const char* pass : {"first", "again"}) {
      Buffer<TokenId> ids;
      encoder.add({start, bounds}, ids);
      encoder.settle(ids);
      ASSERT_EQ(std::vector(ids.begin(), ids.end()), expected) << pass << ", round " << round;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(IdWidthsAndCaches, PieceEncoderTest,
                         testing::Combine(testing::Values(1, 2000), testing::Bool(),
                                          testing::Values(4096, 1 << 24)));

TEST(StartSymbols, TakeWholeCharactersOnlyWhereTheIdsStayTheSame) {
  std::size_t bytes = 0;
  std::size_t symbols = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const BpeSpec spec = random_bpe(random, 1, false, 20 + (seed % 40));
    const ReferenceBpe reference(spec);
    const Bpe bpe(spec.vocabulary, spec.merges, false);
    TreeMerger merger(bpe.merges);
    for (int i = 0; i < 200; ++i) {
      const std::string piece = random_piece(random, 5);
      std::vector<TokenId> ids(piece.size());
      ids.resize(bpe.symbols.write(piece, ids.data()));
      bytes += piece.size();
      symbols += ids.size();
      ids.resize(merger.merge(ids.data(), ids.size()));
      ASSERT_EQ(ids, reference.encode(piece)) << "seed " << seed << ": " << piece;
    }
  }
  EXPECT_LT(symbols, bytes * 95 / 100);
}

TEST(MergeTable, HasTheLastRankOfEachListedPairAndNoOther) {
  for (const std::size_t count : {0, 1, 2, 100, 50000}) {
    std::mt19937 random(count);
    const auto id = [&random] { return static_cast<TokenId>(random() % 400); };
    std::vector<Merge> merges;
    std::vector<Rank> expected(std::size_t{400} * 400, kNoRank);
    for (Rank rank = 0; rank < count; ++rank) {
      merges.push_back({id(), id(), id()});
      expected[(merges[rank].left * 400) + merges[rank].right] = rank;
    }
    const MergeTable table(merges);
    for (TokenId pair = 0; pair < expected.size(); ++pair) {
      ASSERT_EQ(table.rank(pair / 400, pair % 400), expected[pair]) << count << " merges";
    }
  }
}

}  // namespace
}  // namespace tokenmill

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "base/scratch_folder.h"
#include "engine/shard_format.h"
#include "formats/shards/marks.h"

namespace tokenmill {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Ids = std::vector<std::uint32_t>;
using Lists = std::vector<std::vector<std::int32_t>>;

// Few ids, so that a pair's halves share a start of any length, none included.
void add_conversation(std::mt19937& random, Mark opening, Batch& batch) {
  const std::size_t size = 2 + (random() % 12);
  const std::size_t trained = 1 + (random() % (size - 1));
  for (std::size_t i = 0; i < size; ++i) {
    batch.tokens.values.push_back(random() % 4 == 0 ? 65535 : 0);
    const Mark mark = i == trained || random() % 4 == 0 ? kTrained : kUntrained;
    batch.marks.push_back(i == 0 ? opening : mark);
  }
}

Batch random_batch(Training training, unsigned seed) {
  std::mt19937 random(seed);
  Batch batch;
  for (int row = 0; row < 500; ++row) {
    const bool is_kept = row % 7 != 0;
    if (is_kept) add_conversation(random, kUntrained, batch);
    if (is_kept && training == Training::kDpo) add_conversation(random, kStartsRejected, batch);
    batch.tokens.end_row();
    batch.rows.push_back({.dropped = is_kept ? nullptr : "empty"});
  }
  return batch;
}

std::vector<Lists> columns_of(const Batch& batch, const TokenColumns& columns) {
  std::vector<Lists> rows;
  for (std::size_t row = 0; row < batch.rows.size(); ++row) {
    if (batch.rows[row].dropped != nullptr) continue;
    Lists& lists = rows.emplace_back();
    for (const TokenList& list : columns.split(batch, row)) {
      lists.emplace_back(list.values.begin(), list.values.end());
    }
  }
  return rows;
}

Batch written_and_read(const Batch& batch, const ShardKind& kind, const TokenColumns& columns) {
  const ScratchFolder folder(testing::TempDir());
  const Staging staging{.storage = &local_storage(), .folder = folder.path()};
  const RecordShape shape{.tokens = columns, .fields = {}, .text_field = {}};
  const auto stem = folder.path() / "shard";
  const auto sink = shard_format(kind, 2, std::make_shared<Columns>(shape)).new_sink(staging, stem);
  sink->write(batch, 0, 100);
  sink->write(batch, 100, batch.rows.size());
  std::vector<FileSummary> files;
  sink->commit(files);
  Batch read;
  shard_reader(kind, stem, 2, columns, columns_of(batch, columns).size())->read(read);
  return read;
}

TEST(MaskedShards, ReadBackAsTheyWereWritten) {
  for (const Training training : {Training::kSft, Training::kDpo}) {
    const Batch batch = random_batch(training, 7);
    const TokenColumns columns(training);
    for (const ShardKind& kind : {kMegatronShard, kLlmcShard, kJsonlShard, kTfrecordShard}) {
      SCOPED_TRACE(kind.name);
      const Batch read = written_and_read(batch, kind, columns);
      EXPECT_TRUE(std::ranges::equal(read.tokens.values, batch.tokens.values));
      EXPECT_EQ(columns_of(read, columns), columns_of(batch, columns));
      const bool holds_marks = kind.is_flat() || training == Training::kSft;
      EXPECT_EQ(std::ranges::equal(read.marks, batch.marks), holds_marks);
      for (std::size_t row = 0; row < read.rows.size(); ++row) {
        EXPECT_EQ(fault_in(marks_of(read, row, row + 1), training), "");
      }
    }
  }
}

TEST(MaskedShards, TokensWithoutMarksAreRefused) {
  Batch batch = random_batch(Training::kSft, 8);
  batch.marks.clear();
  for (const ShardKind& kind : {kMegatronShard, kJsonlShard, kTfrecordShard}) {
    EXPECT_THROW(written_and_read(batch, kind, TokenColumns(Training::kSft)), Error);
  }
}

TEST(MaskedShards, APromptEndsWhereTheHalvesDifferOrEitherIsTrained) {
  const Ids same{5, 6, 7, 8, 5, 6, 7, 8};
  EXPECT_EQ(pair_cuts(same, Bytes{0, 0, 0, 1, 2, 0, 0, 1}).prompt, 3);
  EXPECT_EQ(pair_cuts(same, Bytes{0, 0, 1, 0, 2, 0, 0, 1}).prompt, 2);
  EXPECT_EQ(pair_cuts(same, Bytes{0, 0, 0, 1, 2, 1, 0, 0}).prompt, 1);
  EXPECT_EQ(pair_cuts(Ids{5, 6, 7, 8, 5, 9, 7, 8}, Bytes{0, 0, 0, 1, 2, 0, 0, 1}).prompt, 1);
  EXPECT_EQ(pair_cuts(same, Bytes{0, 0, 0, 0, 1, 2, 0, 1}).rejected, 5);
}

TEST(MaskedShards, UnsoundMarksAreNamed) {
  EXPECT_EQ(fault_in(Bytes{0, 1, 2, 1}, Training::kSft), "has an unknown mark");
  EXPECT_EQ(fault_in(Bytes{0, 1, 2, 3}, Training::kDpo), "has an unknown mark");
  EXPECT_EQ(fault_in(Bytes{1, 1}, Training::kSft), "has a mark on its first token");
  EXPECT_EQ(fault_in(Bytes{0, 0}, Training::kSft), "has no trained token");
  EXPECT_EQ(fault_in(Bytes{0, 1, 0, 1}, Training::kDpo), "is not two conversations");
  EXPECT_EQ(fault_in(Bytes{0, 1, 2, 1, 2, 1}, Training::kDpo), "is not two conversations");
  EXPECT_EQ(fault_in(Bytes{0, 0, 2, 1}, Training::kDpo), "has no trained token");
  EXPECT_EQ(fault_in(Bytes{0, 1, 2, 0}, Training::kDpo),
            "has no trained token in its rejected conversation");
}

}  // namespace
}  // namespace tokenmill

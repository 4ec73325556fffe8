#include "stream/stream.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <thread>

#include "prepare_fixture.h"
#include "stream/shared_chunks.h"

namespace tokenmill::stream {
namespace {

using Values = std::vector<std::int64_t>;

// Gets each chunk from one of two makers in turn, by way of its bytes, as jobs that share would.
class TakingTurns final : public ChunkSource {
 public:
  explicit TakingTurns(const Course& course)
      : course_(&course), makers_{chunk_maker(course), chunk_maker(course)} {}

  Chunk chunk_at(const Cursor& cursor, const Poll& poll) override {
    const Chunk chunk = makers_.at(cursor.chunk % 2)->chunk_at(cursor, poll);
    const auto bytes = std::make_shared<std::string>(chunk.rows.bytes());
    bytes->append(chunk.trailer());
    return parse_chunk(*bytes, bytes, *course_);
  }

 private:
  const Course* course_;
  std::array<std::unique_ptr<ChunkSource>, 2> makers_;
};

class StreamTest : public PrepareFixture {
 protected:
  void SetUp() override {
    PrepareFixture::SetUp();
    write_input("more.jsonl", 250, 40);
    write_input("few.jsonl", 7, 100);
    chosen_.documents.shard_size = 4000;
    chosen_.buffer_tokens = 900;
    chosen_.batches.seq_len = 32;
    chosen_.batches.batch_size = 3;
    chosen_.batches.shuffle = Shuffle::kBlock;
    chosen_.batches.window = 3;
  }

  Options& chosen() { return chosen_; }

  std::unique_ptr<const Course> course(unsigned threads, std::size_t batch_bytes) {
    chosen_.batches.threads = threads;
    EngineParts parts;
    parts.batch_bytes = batch_bytes;
    const std::vector<std::string> inputs{out().parent_path() / "in"};
    return std::make_unique<Course>(inputs, tokenizer(), chosen_, parts, [] {}, ignore);
  }

  Stream open(unsigned threads, std::size_t batch_bytes, Stream::NewSource source = chunk_maker) {
    return {course(threads, batch_bytes), ignore, std::move(source)};
  }

  static bool add_next(Stream& stream, Values& ids, const Poll& poll = [] {}) {
    const std::optional<TrainingBatch> batch = stream.next(poll);
    if (batch) ids.insert(ids.end(), batch->input_ids.begin(), batch->input_ids.end());
    return batch.has_value();
  }

  static Values rest_of(Stream stream) {
    Values ids;
    while (add_next(stream, ids)) {
    }
    return ids;
  }

  void be_rank_of_three() {
    chosen_.batches.rank = 1;
    chosen_.batches.world_size = 3;
    chosen_.batches.steps = 150;
  }

 private:
  static void ignore(const std::string& /*warning*/) {}

  Options chosen_;
};

TEST_F(StreamTest, AnEpochHasTheLettersOfEverySoundRecord) {
  std::int64_t letters = 0;
  for (const auto& [records, broken_every] : {std::pair(100, 30), {250, 40}, {7, 100}}) {
    for (int i = 0; i < records; ++i) letters += (i + 1) % broken_every == 0 ? 0 : i * 37 % 90;
  }
  chosen().batches.drop_last = false;
  EXPECT_EQ(std::ranges::count(rest_of(open(4, 200)), 'a'), letters);
}

TEST_F(StreamTest, ThreadsAndReadSizesChangeNothing) {
  be_rank_of_three();
  const Values expected = rest_of(open(1, 1 << 20));
  ASSERT_EQ(expected.size(), 150 * 3 * 32);
  for (const unsigned threads : {1, 2, 5}) {
    for (const std::size_t bytes : {100, 1500}) EXPECT_EQ(rest_of(open(threads, bytes)), expected);
  }
}

TEST_F(StreamTest, AChunkFollowsFromItsCursorAlone) {
  chosen().batches.epochs = 2;
  const Values expected = rest_of(open(1, 300));
  chosen().batches.batch_size = 1;
  Values shared = rest_of(
      open(3, 300, [](const Course& course) { return std::make_unique<TakingTurns>(course); }));
  ASSERT_GE(shared.size(), expected.size());
  shared.resize(expected.size());
  EXPECT_EQ(shared, expected);
}

TEST_F(StreamTest, JobsThatShareGetWhatOneGetsAlone) {
  be_rank_of_three();
  const Values expected = rest_of(open(1, 300));
  const loader::ShareLimits limits{.root = out().parent_path(), .spare_bytes = 0};
  std::deque<Sharing> jobs;
  std::vector<Stream> streams;
  for (unsigned threads = 1; threads <= 3; ++threads) {
    Sharing& job = jobs.emplace_back(*course(threads, 300), "", limits);
    streams.push_back(
        open(threads, 300, [&job](const Course& own) { return shared_chunks(own, job); }));
  }
  std::vector<std::jthread> threads;
  threads.reserve(streams.size());
  for (Stream& stream : streams) {
    threads.emplace_back([&] { EXPECT_EQ(rest_of(std::move(stream)), expected); });
  }
  threads.clear();
  loader::ShareStats all;
  for (const Sharing& job : jobs) {
    all.made += job.work.stats().made;
    all.taken += job.work.stats().taken;
  }
  EXPECT_GT(all.taken, all.made);
}

TEST_F(StreamTest, SurvivesInterruptionsRewindsAndBeingLeftAtWork) {
  be_rank_of_three();
  const Values expected = rest_of(open(1, 300));
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed)
  const Poll interrupt = [&random] {
    if (random() % 2 == 0) throw std::domain_error("interrupted");
  };
  Values ids;
  Values unwanted;
  int interruptions = 0;
  for (std::string state = open(1, 300).state(); ids.size() < expected.size();) {
    Stream stream = open(1 + (random() % 4), 300);
    for (unsigned ahead = random() % 20; ahead > 0; --ahead) add_next(stream, unwanted);
    stream.load_state(state);
    for (unsigned calls = random() % 25; calls > 0; --calls) {
      try {
        add_next(stream, ids, interrupt);
      } catch (const std::domain_error&) {
        ++interruptions;
      }
    }
    state = stream.state();
  }
  EXPECT_EQ(ids, expected);
  EXPECT_GT(interruptions, 0);
}

TEST_F(StreamTest, AFailureComesAgainAtTheSameStep) {
  chosen().documents.strict = true;
  Stream stream = open(4, 200);
  Values ids;
  const auto read_on = [&] {
    while (add_next(stream, ids)) {
    }
  };
  EXPECT_THAT(read_on, testing::ThrowsMessage<Error>(testing::HasSubstr("--strict")));
  const std::string state = stream.state();
  EXPECT_THROW(read_on(), Error);
  EXPECT_EQ(stream.state(), state);
}

TEST_F(StreamTest, AChunkThatIsCutShortIsRefused) {
  const auto planned = course(1, 300);
  const Chunk chunk = chunk_maker(*planned)->chunk_at({}, [] {});
  const std::string_view rows = chunk.rows.bytes();
  for (std::size_t size = 1; size < rows.size(); size += 7) {
    const std::string bytes = std::string(rows.substr(0, size)) + chunk.trailer();
    EXPECT_THROW(parse_chunk(bytes, nullptr, *planned), Error);
    EXPECT_THROW(parse_chunk(rows.substr(0, size), nullptr, *planned), Error);
  }
}

}  // namespace
}  // namespace tokenmill::stream

#include "formats/jsonl.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <simdjson.h>

#include <random>

#include "../../fuzz/reading.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Batch parse(std::string_view lines, const simd::Kernels& kernels = simd::active()) {
  Batch batch;
  batch.raw.append(lines);
  batch.raw.push_back('\n');
  jsonl_parser({}, kernels)->parse(batch);
  return batch;
}

class RandomJson {
 public:
  std::string record() {
    std::string line = "{";
    line += member(0) + ",\"text\": " + string() + "," + member(0) + "}";
    for (auto edits = below(3); edits > 0; --edits) {
      line.replace(
          below(line.size()), below(2),
          pick({"", "\"", "\\", ",", ":", "}", "]", "{", "0", "-", ".", "\t", " ", "\\u", "\xC3"}));
    }
    return line;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }
  std::string string() {
    std::string text = "\"";
    for (auto parts = below(12); parts > 0; --parts) {
      text += pick({"a", " ", "é", "水", "\\n", "\\\"", "\\\\", "\\/", "\\u0000", "\\u00E9",
                    "\\u6c34", "\\ud83c\\udf3e", "a long run of plain text, to cross a block"});
    }
    return text + '"';
  }
  std::string member(int depth) { return string() + pick({":", " : "}) + value(depth + 1); }
  std::string value(int depth) {
    const auto kind = below(depth < 4 ? 4 : 2);
    if (kind == 0) return string();
    if (kind == 1) return pick({"null", "true", "false", "0", "-1.5", "2e+1", "[]", "{ }"});
    if (kind == 2) return '[' + value(depth + 1) + ", " + value(depth + 1) + ']';
    return '{' + member(depth) + ",\"text\":" + value(depth + 1) + '}';
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): the same cases every run.
};

TEST(Jsonl, AgreesWithSimdjsonOnDamagedRecords) {
  RandomJson random;
  simdjson::dom::parser oracle;
  int accepted = 0;
  int rejected = 0;
  for (int i = 0; i < 10'000; ++i) {
    const std::string line = random.record();
    const auto parsed = oracle.parse(utf8::repaired(line));
    // Lone surrogates and huge numbers are errors only to simdjson; Python is their oracle.
    const bool ours_to_allow =
        parsed.error() == simdjson::STRING_ERROR || parsed.error() == simdjson::NUMBER_ERROR;
    if (ours_to_allow) continue;
    std::string_view expected;
    const bool sound = parsed["text"].get(expected) == simdjson::SUCCESS;
    ++(sound ? accepted : rejected);
    for (const simd::Kernels* kernels : simd::available()) {
      const Batch batch = parse(line, *kernels);
      ASSERT_EQ(batch.rows.size(), sound ? 1 : 0) << line;
      ASSERT_EQ(batch.rejects.size(), sound ? 0 : 1) << line;
      ASSERT_EQ(as_text(batch.text.values), sound ? expected : "") << line;
    }
  }
  EXPECT_GT(std::min(accepted, rejected), 1000);
}

TEST(Jsonl, LimitsNesting) {
  const auto nested = [](std::size_t levels) {
    return R"({"text":"a","b":)" + std::string(levels - 1, '[') + std::string(levels - 1, ']') +
           '}';
  };
  EXPECT_EQ(parse(nested(1024)).rows.size(), 1);
  EXPECT_THAT(parse(nested(1025)).rejects.at(0).reason, HasSubstr("1,024"));
}

TEST(Jsonl, RejectsOnlyOverlongLinesWhereverBatchesEnd) {
  const auto line = [](std::size_t size) {
    return R"({"text":")" + std::string(size - 11, 'a') + "\"}";
  };
  const std::string text =
      line(41) + '\n' + line(40) + "\n\n" + line(500) + '\n' + line(12) + '\n' + line(41);
  for (std::size_t batch_bytes = 1; batch_bytes < 60; ++batch_bytes) {
    ReadOptions options;
    options.batch_bytes = batch_bytes;
    options.max_record_bytes = 40;
    const auto source = open_jsonl(std::make_unique<MemoryStream>(text), options);
    std::vector<std::uint64_t> kept;
    std::vector<std::uint64_t> rejected;
    std::uint64_t lines = 0;
    for (bool more = true; more;) {
      Batch batch;
      more = source->read(batch);
      source->parser()->parse(batch);
      for (const Row& row : batch.rows) kept.push_back(lines + row.line);
      for (const Reject& reject : batch.rejects) rejected.push_back(lines + reject.line);
      lines += batch.lines;
    }
    EXPECT_THAT(kept, ElementsAre(1, 4)) << batch_bytes;
    EXPECT_THAT(rejected, ElementsAre(0, 3, 5)) << batch_bytes;
  }
}

}  // namespace
}  // namespace tokenmill

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "../../fuzz/reading.h"
#include "formats/encoding.h"

namespace tokenmill {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Also checks that no batch size changes the result.
Reading read_as(const char* format, std::string_view content, ReadOptions options = {}) {
  options.input_format = format;
  Reading whole = read_all(content, options);
  for (options.batch_bytes = 1; options.batch_bytes <= 40; ++options.batch_bytes) {
    EXPECT_TRUE(read_all(content, options) == whole) << options.batch_bytes << ": " << content;
  }
  return whole;
}

Reading split(const char* how, std::string_view content) {
  ReadOptions options;
  options.text_split = how;
  return read_as("text", content, options);
}

TEST(Json, GivesEachRecordItsFirstLine) {
  const Reading reading = read_as("json",
                                  "[{\"text\":\"a\\\\\"},{\"text\":\"\\\"]}\"},\r\n\r\n{"
                                  "\r\n\"text\":\n\"c\"}]\r{\"text\":\"d\"}");
  EXPECT_THAT(reading.rows, ElementsAre("1 a\\", "2 \"]}", "3 c", "6 d"));
  EXPECT_THAT(reading.rejects, IsEmpty());
  EXPECT_EQ(reading.lines, 6);
}

TEST(Json, RejectsABalancedRecordAlone) {
  const Reading reading = read_as("json", R"([{"text":oops},5,"a,b",[1],{"text":"a"},])");
  EXPECT_THAT(reading.rows, ElementsAre("5 a"));
  EXPECT_THAT(reading.rejects, ElementsAre(R"(1 {"text":oops})", "2 5", R"(3 "a,b")", "4 [1]"));
}

TEST(Json, RecoversFromAnUnbalancedRecordOnlyByTheLayout) {
  for (const std::string broken : {R"({"text": "cut})", R"({"text": "a")",
                                   R"({"a": [1, "text": "b"})", R"({"text": "say "hi" now"})"}) {
    std::string content = "[\n  ";
    content.append(broken).append(",\n  {\"text\": \"a\"},\n  ").append(broken).append("\n]");
    const Reading laid_out = read_as("json", content);
    EXPECT_THAT(laid_out.rows, ElementsAre("3 a")) << broken;
    EXPECT_THAT(laid_out.rejects, ElementsAre("2 " + broken, "4 " + broken));
    EXPECT_THAT(read_as("json", "\n[" + broken + R"(,{"text": "a"}])").error,
                HasSubstr("in: line 2: a record here has unbalanced"));
  }
}

TEST(Json, NeverTakesManyRecordsForOneBadOne) {
  EXPECT_THAT(read_as("json", "{\"a\": [\n{\"text\": \"a\"}\n{\"text\": \"b\"}\n").error,
              HasSubstr("line 1: the file ends before"));
  EXPECT_THAT(read_as("json", R"({"text":"a"}x{"text":"b"}{"text":"c"})").error,
              HasSubstr("unbalanced"));
}

TEST(Json, FailsWhereverAnArrayIsTruncated) {
  const std::string_view array = "[\n {\"text\": \"a\"},\n {\"text\": \"b\"}\n]";
  for (std::size_t size = 1; size < array.size(); ++size) {
    EXPECT_THAT(read_as("json", array.substr(0, size)).error, HasSubstr("truncated")) << size;
  }
}

TEST(Json, LimitsNesting) {
  const std::string deep = R"({"a":)" + std::string(2000, '[') + std::string(2000, ']') + '}';
  const Reading reading = read_as("json", '[' + deep + R"(,{"text":"a"}])");
  EXPECT_THAT(reading.rows, ElementsAre("2 a"));
  EXPECT_THAT(reading.rejects, ElementsAre("1 " + deep));
}

TEST(Csv, ReadsQuotesAndEveryLineEnd) {
  const Reading reading =
      read_as("csv", "Title;\r\n;\r\nid;text\r1;\"a\r\n\"\"b\"\";\"\n\n2;5\" nail\r\n3;\"\"\"\"");
  EXPECT_THAT(reading.rows, ElementsAre("4 a\r\n\"b\";", "7 5\" nail", "8 \""));
  EXPECT_THAT(reading.rejects, IsEmpty());
}

TEST(Csv, RejectsRowsThatDontFit) {
  const Reading reading = read_as("csv", "id,text\n1,a,b\n2\n3,\"x\"y\nid,text\n4,d,,\n");
  EXPECT_THAT(reading.rows, ElementsAre("6 d"));
  EXPECT_THAT(reading.rejects, ElementsAre("2 1,a,b", "3 2", "4 3,\"x\"y", "5 id,text"));
}

TEST(Csv, FailsAtAnUnclosedQuote) {
  for (const char* content : {"id,text\n1,\"a\n2,b\n", "id,text\n1,\"a\n2,b\n3,\"c\"\n"}) {
    EXPECT_THAT(read_as("csv", content).error, HasSubstr("in: line 2: a quote"));
  }
}

TEST(PlainText, Splits) {
  const std::string_view text = "\n a\r\nb \r \t\n\nc--\r\n-\n---\n-d";
  EXPECT_THAT(split("file", text).rows, ElementsAre("1 \n a\nb \n \t\n\nc--\n-\n---\n-d"));
  EXPECT_THAT(split("line", text).rows,
              ElementsAre("2  a", "3 b ", "6 c--", "7 -", "8 ---", "9 -d"));
  EXPECT_THAT(split("paragraph", text).rows, ElementsAre("2  a\nb ", "6 c--\n-\n---\n-d"));
  EXPECT_THAT(split("--\\n-", text).rows, ElementsAre("1 \n a\nb \n \t\n\nc", "7 \n-", "9 d"));
}

TEST(FramedFormats, RejectOnlyTheOverlongRecord) {
  ReadOptions options;
  options.max_record_bytes = 20;
  options.text_split = "paragraph";
  std::string lines;
  for (int i = 0; i < 30; ++i) lines += "12,\n";
  const std::vector<std::pair<const char*, std::string>> cases = {
      {"json", "[\n{\"a\":[" + lines + "0]},\n{\"text\":\"a\"}]"},
      {"csv", "text\n\"" + lines + "\"\na"},
      {"text", '\n' + lines + "\na"}};
  for (const auto& [format, content] : cases) {
    const Reading reading = read_as(format, content, options);
    EXPECT_THAT(reading.rows, ElementsAre("33 a")) << format;
    EXPECT_THAT(reading.rejects, ElementsAre("2 " + content.substr(content.find('\n') + 1, 20)));
  }
}

TEST(OtherFields, ComeAsDomainsAndRecords) {
  ReadOptions options;
  options.domain_field = "m.d";
  options.all_fields = true;
  for (const char* format : {"json", "jsonl"}) {
    const Reading json = read_as(format,
                                 " {\"m\": {\"d\":\"\\u00e9\"},\"text\":\"a\"} \r\n"
                                 "{\"m\":{\"d\":\"rejected\"}}\n"
                                 "{\"text\":\"b\",\"m.d\":1.50}\n"
                                 "{\"text\":\"c\",\"m\":{\"d\":null},\"x\":\"\xFF\"}\n",
                                 options);
    EXPECT_THAT(json.domains, ElementsAre("é", "1.50", ""));
    EXPECT_THAT(json.records,
                ElementsAre(R"({"m": {"d":"\u00e9"},"text":"a"})", R"({"text":"b","m.d":1.50})",
                            "{\"text\":\"c\",\"m\":{\"d\":null},\"x\":\"\uFFFD\"}"));
  }
  const Reading csv = read_as("csv", ",text,m.d,m.d,\n0,\"a\"\"\n\\\",d,\xFF,\n", options);
  EXPECT_THAT(csv.domains, ElementsAre("d"));
  EXPECT_THAT(csv.records, ElementsAre(R"({"Unnamed: 0":"0","text":"a\"\n\\","m.d":"d","m.d.1":")"
                                       "\uFFFD\"}"));
  const Reading text = read_as("text", "a long enough line\tthen \x1B é", options);
  EXPECT_THAT(text.domains, ElementsAre(""));
  EXPECT_THAT(text.records, ElementsAre(R"({"text":"a long enough line\tthen \u001b é"})"));
}

TEST(Warc, FindsRecordsWhereverBatchesEnd) {
  const auto record = [](const std::string& length, const std::string& block) {
    return "WARC/1.0\r\nWARC-Type: conversion\r\ncontent-length: " + length + "\r\n\r\n" + block +
           "\r\n\r\n";
  };
  ReadOptions options;
  options.max_record_bytes = 20;
  const Reading reading = read_as("warc",
                                  record("9", "a\nWARC/1.") + record("30", std::string(30, 'x')) +
                                      record("1", "longer") + record("1", "d"),
                                  options);
  EXPECT_THAT(reading.rows, ElementsAre("1 a\nWARC/1.", "3 longer", "4 d"));
  EXPECT_THAT(reading.rejects, ElementsAre(testing::StartsWith("2 WARC/1.0")));
  EXPECT_THAT(read_as("warc", record("-1", "a")).error, HasSubstr("no valid Content-Length"));
}

TEST(FormatsThatNeedPython, SaySo) {
  for (const char* content : {"PAR1\x15", "\xFF\xFF\xFF\xFF", "%PDF-1.7", "<html>",
                              "WARC/1.0\r\nWARC-Type: response\r\n"}) {
    EXPECT_THAT(read_all(content, {}).error, HasSubstr("the C++ library alone can't read"));
  }
}

TEST(Encoding, ConvertsCharactersThatStraddleReads) {
  std::string stored;
  std::string expected;
  for (int i = 0; i < 20'000; ++i) {
    stored.append("a\0\x3C\xD8\x3E\xDF", 6);
    expected += "a🌾";
  }
  const auto stream = to_utf8(std::make_unique<MemoryStream>(stored), "UTF-16LE");
  std::string converted;
  for (std::string piece(3, '\0'); piece.size() == 3; converted += piece) {
    piece.resize(stream->read(piece));
  }
  EXPECT_EQ(converted, expected);
}

}  // namespace
}  // namespace tokenmill

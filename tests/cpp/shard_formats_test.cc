#include <gtest/gtest.h>

#include "prepare_fixture.h"
#include "tokenmill/convert.h"
#include "tokenmill/verify.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

using ShardFormats = PrepareFixture;

TEST_F(ShardFormats, NeitherBatchesNorFailedWritesLeaveATrace) {
  for (const std::string format : {"llmc", "jsonl", "tfrecord"}) {
    options().format = format;
    options().keep_fields = format == "llmc" ? "" : "id,text";
    const Snapshot expected = run(1, 1 << 20);
    for (const int failing : {3, 8, 14, 25, 40}) {
      fs::remove_all(out());
      int steps = 0;
      const auto fail = [&](Step, const fs::path&) {
        if (++steps == failing) throw Error("the disk is full");
      };
      EXPECT_THROW(run(1, 64, fail), Error);
      EXPECT_EQ(run(3, 700), expected) << format << ' ' << failing;
    }
    fs::remove_all(out());
  }
}

TEST_F(ShardFormats, ConvertGivesWhatPrepareWould) {
  const fs::path source = out().parent_path() / "source";
  options().format = "tfrecord";
  run(1, 700);
  fs::rename(out(), source);
  options().format = "llmc";
  const Snapshot expected = run(1, 700);
  EXPECT_EQ(convert(source, out(), {.format = "llmc", .overwrite = true}).format, "llmc");
  EXPECT_EQ(snapshot(), expected);
  EXPECT_TRUE(verify(out()).damaged.empty());
}

TEST_F(ShardFormats, ParquetSaysThatItNeedsPython) {
  options().format = "parquet";
  try {
    run(1, 700);
    FAIL();
  } catch (const UsageError& error) {
    EXPECT_NE(std::string(error.what()).find("need pyarrow"), std::string::npos);
  }
}

}  // namespace
}  // namespace tokenmill

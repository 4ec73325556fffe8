#pragma once

#include <cstdint>
#include <vector>

#include "prepare_fixture.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

using Values = std::vector<std::int64_t>;

// A prepared folder of a few shards, and options to read it with.
class LoaderTest : public PrepareFixture {
 protected:
  void SetUp() override {
    PrepareFixture::SetUp();
    run(1, 1 << 20);
    chosen.seq_len = 13;
    chosen.batch_size = 3;
    chosen.epochs = 3;
    chosen.drop_last = false;
    chosen.fields.cu_seqlens = true;
    chosen.cache_dir = out().parent_path() / "cache";
  }

  [[nodiscard]] Loader loader() const { return {{{out()}, {out() / "train"}}, chosen}; }

  static void append(const TrainingBatch& batch, Values& values) {
    for (const auto field : {batch.input_ids, batch.labels, batch.position_ids}) {
      values.insert(values.end(), field.begin(), field.end());
    }
    values.insert(values.end(), batch.cu_seqlens.begin(), batch.cu_seqlens.end());
  }

  static Values rest_of(Loader loader, Values values = {}) {
    while (const auto batch = loader.next()) append(*batch, values);
    return values;
  }

  LoaderOptions chosen;
};

}  // namespace tokenmill::loader

#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/batch.h"
#include "formats/shards/arrow_type.h"
#include "formats/shards/record_shape.h"

namespace tokenmill {

// The one schema that all of a run's shards have in a typed format, chosen from what it is shown
// before the run starts. docs/outputs.md gives the rules.
class Columns {
 public:
  // How many records to show it, where there is no schema to show.
  static constexpr std::size_t kSampleRows = 1000;

  explicit Columns(RecordShape shape) : shape_(std::move(shape)) {}

  [[nodiscard]] const RecordShape& shape() const { return shape_; }

  // A record's values, or the schema of the table that it is in.
  void observe(const Batch& batch, std::size_t row);
  void observe_table(ArrowType table);
  // Says that some input could not be shown.
  void expect_anything() { open_ended_ = true; }
  // Those of RecordShape::fields that nothing shown had.
  [[nodiscard]] std::vector<std::string> unseen() const;

  // A struct of the columns, the tokens' and `other_fields` included. The first call of either
  // decides, the second kind after observing that row. Any number of threads may call them.
  const ArrowType& settle();
  const ArrowType& settle(const Batch& batch, std::size_t row);
  // In place of all that: what another process of the run settled on.
  void adopt(const ArrowType& settled);

 private:
  [[nodiscard]] ArrowType choose() const;

  RecordShape shape_;
  ArrowType seen_ = ArrowType::of("+s", "");
  bool seen_table_ = false;
  bool open_ended_ = false;  // Values may come that `seen_` doesn't hold.
  std::once_flag settled_;
  ArrowType chosen_;
};

}  // namespace tokenmill

#include "engine/column_sample.h"

#include "base/quoting.h"
#include "engine/bad_files.h"

namespace tokenmill {
namespace {

// Where a file is one record, such as a PDF, each can take seconds.
constexpr std::size_t kMostFiles = 16;

class Sampler {
 public:
  Sampler(const ReadOptions& reading, Columns& columns) : reading_(&reading), columns_(&columns) {}

  void sample(const InputFile& input) {
    const bool is_table = input.format == "parquet" || input.format == "arrow";
    if (input.read_once || (!is_table && (files_++ >= kMostFiles || records_left_ == 0))) {
      saw_all_ = false;
      columns_->expect_anything();
    } else if (input.decoding == nullptr || !fault_of(input.path, [&] { read(input); }).empty()) {
      saw_all_ = false;  // The run itself will fail on it, or skip it.
    }
  }

  [[nodiscard]] bool saw_all() const { return saw_all_; }
  [[nodiscard]] bool saw_any() const { return saw_any_; }

 private:
  void read(const InputFile& input) {
    const auto source = open_source(input, 0, input.bytes, *reading_);
    for (bool more = true; more;) {
      batch_.clear();
      more = source->read(batch_);
      source->parser()->parse(batch_);
      if (batch_.table) {
        observe(0);
        return;
      }
      if (!observe_records()) {
        saw_all_ = false;
        return;
      }
    }
  }

  // Rejects count too, or a file of nothing else would be read to its end.
  bool observe_records() {
    auto reject = batch_.rejects.begin();
    for (std::size_t row = 0; row < batch_.rows.size() || reject != batch_.rejects.end();) {
      if (records_left_ == 0) return false;
      --records_left_;
      if (reject != batch_.rejects.end() && reject->rows_before <= row) {
        ++reject;
      } else {
        observe(row++);
      }
    }
    return true;
  }

  void observe(std::size_t row) {
    columns_->observe(batch_, row);
    saw_any_ = true;
  }

  const ReadOptions* reading_;
  Columns* columns_;
  Batch batch_;
  std::size_t files_ = 0;
  std::size_t records_left_ = Columns::kSampleRows;
  bool saw_all_ = true;
  bool saw_any_ = false;
};

}  // namespace

std::vector<std::string> sample_inputs(const std::vector<InputFile>& inputs,
                                       const ReadOptions& reading, bool for_types,
                                       Columns& columns) {
  Sampler sampler(reading, columns);
  for (const InputFile& input : inputs) {
    if (!for_types && columns.unseen().empty()) return {};
    sampler.sample(input);
  }
  if (!sampler.saw_any()) return {};
  std::vector<std::string> unseen = columns.unseen();
  if (unseen.empty() || !sampler.saw_all()) return unseen;
  throw Error("no record has the field \"" + printable(unseen[0]) +
              "\"; check its spelling in --keep-fields");
}

}  // namespace tokenmill

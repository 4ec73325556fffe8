#include "engine/pipeline_sink.h"

#include <deque>
#include <string>

#include "engine/options.h"
#include "stages/bench/pipeline_lines.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

class PipelineSink final : public Sink {
 public:
  PipelineSink(const Staging& staging, const std::filesystem::path& stem) {
    for (const std::string_view name : kPipelineFiles) {
      files_.emplace_back(staging, stem.native() + '.' + std::string(name) + ".jsonl");
    }
  }

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    for (std::size_t i = 0; i < files_.size(); ++i) {
      files_[i].append(pipeline_lines(batch, i, begin, end));
    }
  }

  void commit(std::vector<FileSummary>& files) override {
    for (StagedFile& file : files_) files.push_back(file.commit());
  }

 private:
  std::deque<StagedFile> files_;  // They can't be moved.
};

}  // namespace

void check_pipeline_options(const PrepareOptions& options, unsigned token_bytes) {
  if (token_bytes == 0 || !options.keep_fields.empty() || !options.dedup.empty() ||
      options.shuffle || training_named(options.task) != Training::kPretrain) {
    throw UsageError("--format " + std::string(kPipelineFormat) +
                     " is for `tokenmill bench pipeline`; choose another");
  }
}

ShardFormat pipeline_format() {
  ShardFormat format;
  format.name = kPipelineFormat;
  format.new_sink = [](const Staging& staging, const std::filesystem::path& stem) {
    return std::make_unique<PipelineSink>(staging, stem);
  };
  return format;
}

}  // namespace tokenmill

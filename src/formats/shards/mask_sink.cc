#include "formats/shards/mask_sink.h"

#include <utility>

#include "base/bytes.h"
#include "formats/shards/marks.h"

namespace tokenmill {
namespace {

class MaskSink final : public Sink {
 public:
  MaskSink(std::unique_ptr<Sink> tokens, const Staging& staging, std::filesystem::path stem)
      : tokens_(std::move(tokens)), mask_(staging, stem += kMaskExtension) {}

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    const Marks marks = marks_of(batch, begin, end);
    tokens_->write(batch, begin, end);
    mask_.append(bytes_of(marks.data(), marks.size()));
  }

  void commit(std::vector<FileSummary>& files) override {
    tokens_->commit(files);
    files.push_back(mask_.commit());
  }

 private:
  std::unique_ptr<Sink> tokens_;
  StagedFile mask_;
};

}  // namespace

std::unique_ptr<Sink> with_mask(std::unique_ptr<Sink> tokens, const Staging& staging,
                                const std::filesystem::path& stem) {
  return std::make_unique<MaskSink>(std::move(tokens), staging, stem);
}

}  // namespace tokenmill

#include "engine/field_watch.h"

#include <utility>

#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

class WatchedSink final : public Sink {
 public:
  WatchedSink(FieldWatch& watch, std::unique_ptr<Sink> sink)
      : watch_(&watch), sink_(std::move(sink)) {}

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    watch_->observe(batch, begin, end);
    sink_->write(batch, begin, end);
  }
  void commit(std::vector<FileSummary>& files) override { sink_->commit(files); }

 private:
  FieldWatch* watch_;
  std::unique_ptr<Sink> sink_;
};

}  // namespace

std::unique_ptr<Sink> FieldWatch::around(std::unique_ptr<Sink> sink) {
  return std::make_unique<WatchedSink>(*this, std::move(sink));
}

void FieldWatch::observe(const Batch& batch, std::size_t begin, std::size_t end) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t row = begin; row < end && !unseen_.empty(); ++row) {
    if (batch.rows[row].dropped != nullptr) continue;
    const std::string_view fields = fields_of(batch, row, shape_);
    std::erase_if(unseen_, [fields](const std::string& path) { return has_member(fields, path); });
  }
}

std::vector<std::string> FieldWatch::unseen() const {
  const std::scoped_lock lock(mutex_);
  return unseen_;
}

}  // namespace tokenmill

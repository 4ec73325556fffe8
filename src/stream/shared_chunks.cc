#include "stream/shared_chunks.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/json_writer.h"

namespace tokenmill::stream {
namespace {

using namespace std::chrono_literals;
using loader::SharedWork;
using Clock = SharedWork::Clock;

// The settings know the inputs only by samples of their content.
std::string share_key(const Course& course, std::string_view name) {
  const Job& job = *course.job;
  JsonWriter json;
  json.number("rank", course.options.batches.rank);
  json.boolean("strict", job.options.strict);
  json.exact("max_rejects", job.options.max_rejects);
  json.boolean("fails_on_bad_file", job.options.on_bad_file == OnBadFile::kFail);
  std::string key = "stream " + course.settings + json.finish();
  for (std::size_t i = 0; i < job.plan.inputs.size(); ++i) {
    key.append(job.plan.inputs[i].path.lexically_normal()).append(1, '\0');
    key.append(bytes_of(&job.stamps[i].modified_ns));
  }
  return key.append(name);
}

class SharedChunks final : public ChunkSource {
 public:
  SharedChunks(const Course& course, Sharing& sharing) : course_(&course), sharing_(&sharing) {}

  Chunk chunk_at(const Cursor& cursor, const Poll& poll) override {
    const std::string place = to_json(cursor);
    Chunk chunk;
    std::string trailer;
    const auto take = [&](const SharedWork::Bytes& bytes) {
      chunk = parse_chunk(bytes->bytes(), bytes, *course_);
      last_taken_ = Clock::now();
    };
    const auto make = [&] {
      if (!maker_) maker_ = chunk_maker(*course_);
      chunk = maker_->chunk_at(cursor, poll);
      trailer = chunk.trailer();
      return std::vector<std::string_view>{chunk.rows.bytes(), trailer};
    };
    sharing_->work.get({place, take, make}, poll, deference());
    for (std::string& text : sharing_->warnings.take()) {
      chunk.warnings.push_back({"unshared", std::move(text)});
    }
    return chunk;
  }

 private:
  // The job that made the last chunk has the files open at the right places, and any other would
  // parse its way there. So it gets a head start, out of the time that this job has had to spare.
  Clock::duration deference() {
    const std::optional<Clock::time_point> taken = std::exchange(last_taken_, std::nullopt);
    if (!taken) return {};
    return std::clamp<Clock::duration>((Clock::now() - *taken) / 2, 20ms, 1s);
  }

  const Course* course_;
  Sharing* sharing_;
  std::unique_ptr<ChunkSource> maker_;  // A job that only takes needs no threads or buffers.
  std::optional<Clock::time_point> last_taken_;
};

}  // namespace

Sharing::Sharing(const Course& course, std::string_view name, loader::ShareLimits limits)
    : work(share_key(course, name), warnings, std::move(limits)) {}

std::unique_ptr<ChunkSource> shared_chunks(const Course& course, Sharing& sharing) {
  return std::make_unique<SharedChunks>(course, sharing);
}

}  // namespace tokenmill::stream

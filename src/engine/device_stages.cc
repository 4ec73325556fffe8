#include "engine/device_stages.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/quoting.h"
#include "engine/budget.h"
#include "stages/accelerator.h"

namespace tokenmill {
namespace {

using Make = decltype(StageSpec::make);

// A round on a GPU costs the same calls whatever its size, and a usual batch has too few threads.
constexpr std::size_t kBatchFactor = 4;

// A fault takes its whole batch with it, which can move it before a limit or change why a file is
// skipped. And a user's stage sees the batches.
bool batch_size_may_show(const EngineParts& parts, const PrepareOptions& options) {
  return Budget::of(options).is_limited() || options.on_bad_file == OnBadFile::kSkip ||
         !parts.user_stages.empty();
}

// Makes and runs a stage, and adds the way out to its failures.
class OnDevice final : public Stage {
 public:
  OnDevice(Make make, std::string device) : make_(std::move(make)), device_(std::move(device)) {}

  void run(Batch& batch) override {
    try {
      if (!stage_) stage_ = make_();
      stage_->run(batch);
    } catch (const WrongResult& error) {
      fail(error,
           "its finished shards may be wrong too, so start over with --overwrite and without "
           "--device");
    } catch (const Error& error) {
      fail(error,
           "run the command again without --device (or, if memory ran out, with fewer "
           "--workers) to go on from the finished shards");
    }
  }

 private:
  [[noreturn]] void fail(const Error& error, const char* fix) {
    stage_.reset();
    throw Error("--device " + device_ + " failed: " + error.what() + "; " + fix);
  }

  Make make_;
  std::string device_;
  std::unique_ptr<Stage> stage_;
};

void replace(StageSpec& stage, Make make, const Job& job) {
  stage.make = [make = std::move(make), device = job.options.device] {
    return std::make_unique<OnDevice>(make, device);
  };
}

// Returns why it can't, or nothing.
std::string move_tokenizing(const EncodeOptions& encoding, Job& job) {
  if (job.tokenizer == nullptr) return "there is no tokenizer";
  if (job.chats) return "conversations are tokenized on the CPU";
  try {
    job.accelerator->load(*job.tokenizer);
  } catch (const UnsupportedTokenizer& why) {
    return "the tokenizer " + printable(job.tokenizer->info().files.name) + ' ' + why.what() +
           ", so it runs on the CPU";
  }
  replace(
      *std::ranges::find(job.stages, std::string_view("tokenize"), &StageSpec::name),
      [accelerator = job.accelerator.get(), encoding, eos = job.eos] {
        return device_tokenize_stage(accelerator->new_encoder(), encoding, eos);
      },
      job);
  return {};
}

void move_signing(Job& job) {
  replace(
      job.stages[job.dedup.stages_before],
      [accelerator = job.accelerator.get(), plan = job.dedup] {
        return device_sign_stage(plan, accelerator->new_min_hasher(plan));
      },
      job);
}

}  // namespace

void open_device_for(const EngineParts& parts, Job& job) {
  if (job.options.device == "cpu") return;
  if (!parts.open_accelerator) {
    throw UsageError("--device needs the tokenmill command or the Python package");
  }
  job.accelerator = parts.open_accelerator(job.options.device);
  if (!batch_size_may_show(parts, job.options)) job.reading.batch_bytes *= kBatchFactor;
}

void move_stages_to_device(const EncodeOptions& encoding,
                           const std::function<void(const std::string&)>& warn, Job& job) {
  if (job.dedup.minhash) move_signing(job);
  const std::string why_not = move_tokenizing(encoding, job);
  if (why_not.empty()) return;
  const std::string flag = "--device " + job.options.device;
  if (!job.dedup.minhash) {
    throw UsageError(flag + " would have nothing to do: " + why_not +
                     ", and there is no --dedup minhash; leave out --device");
  }
  if (job.tokenizer != nullptr) warn(flag + " computes only MinHash: " + why_not);
}

}  // namespace tokenmill

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>

#include "generated_tokenizer.h"
#include "gpu/bpe/merge_kernel.h"
#include "gpu/bpe/split_kernel.h"
#include "gpu/device/launch.h"
#include "gpu/minhash/minhash_kernels.h"
#include "gpu/prepare/accelerator.h"
#include "prepare_fixture.h"
#include "test_device.h"

namespace tokenmill::gpu {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Says whether a kernel is to run, or throws.
using Gate = std::function<bool(const Launch&)>;

class GatedStream final : public Stream {
 public:
  explicit GatedStream(const Gate& gate) : gate_(&gate) {}

  void copy(void* to, const void* from, std::size_t bytes) override {
    real_->copy(to, from, bytes);
  }
  void fill(void* memory, std::uint8_t byte, std::size_t bytes) override {
    real_->fill(memory, byte, bytes);
  }
  void run(const Launch& launch) override {
    if ((*gate_)(launch)) real_->run(launch);
  }
  void record(Event& event) override { real_->record(event); }
  void follow(Event& event) override { real_->follow(event); }
  void finish() override { real_->finish(); }
  std::uintptr_t handle() override { return real_->handle(); }

 private:
  const Gate* gate_;
  std::unique_ptr<Stream> real_ = test_device().new_stream();
};

class GatedDevice final : public Device {
 public:
  explicit GatedDevice(Gate gate) : gate_(std::move(gate)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return test_device().info(); }
  std::uint64_t free_bytes() override { return test_device().free_bytes(); }
  void* allocate(Memory memory, std::size_t bytes) override {
    return test_device().allocate(memory, bytes);
  }
  void release(Memory memory, void* address) noexcept override {
    test_device().release(memory, address);
  }
  std::unique_ptr<Stream> new_stream() override { return std::make_unique<GatedStream>(gate_); }
  std::unique_ptr<Stream> borrow_stream(std::uintptr_t handle) override {
    return test_device().borrow_stream(handle);
  }
  std::unique_ptr<Event> new_event(bool is_timed) override {
    return test_device().new_event(is_timed);
  }
  std::shared_ptr<void> make_current() override { return test_device().make_current(); }

 private:
  Gate gate_;
};

template <typename Kernel>
bool is(const Launch& launch) {
  return launch.on_cuda == launch_on_cuda<Kernel>;
}

class GpuPrepare : public PrepareFixture {
 protected:
  void SetUp() override {
    PrepareFixture::SetUp();
    std::mt19937 random(generated_.model().info().vocab_size);
    std::ofstream file(input());
    std::string text;
    for (int i = 0; i < 120; ++i) {
      if (i % 10 != 9) text = random_atoms(random, 200, 100);  // Or else a near copy.
      file << R"({"text":)" << json_quoted(text + " " + std::to_string(i)) << "}\n";
    }
    options().dedup = "exact,minhash";
    options().on_bad_file = OnBadFile::kSkip;  // Which must not take in a device's failure.
  }

  // On the CPU if there is no device.
  Snapshot run_on(Device* device, unsigned workers) {
    options().device = device != nullptr ? "cuda" : "cpu";
    options().workers = workers;
    WatchedStorage storage([](Step, const fs::path&) {});
    EngineParts parts;
    parts.storage = &storage;
    parts.batch_bytes = 4000;
    parts.open_accelerator = [device](const std::string&) { return new_accelerator(*device); };
    report_ = prepare({input()}, out(), &generated_, options(),
                      {.on_progress = {}, .on_warning = [](const std::string&) {}}, parts);
    return snapshot();
  }

  Snapshot from_the_cpu() {
    Snapshot files = run_on(nullptr, 1);
    fs::remove_all(out());
    return files;
  }

  [[nodiscard]] fs::path input() const { return out().parent_path() / "atoms.jsonl"; }
  [[nodiscard]] const PrepareReport& report() const { return report_; }

 private:
  Tokenizer generated_{generated_tokenizer(kPatterns[2], true, 1)};
  PrepareReport report_;
};

TEST_F(GpuPrepare, WritesTheCpusBytes) {
  const Snapshot expected = from_the_cpu();
  EXPECT_EQ(run_on(&test_device(), 3), expected);
  EXPECT_FALSE(report().counts.dropped.empty());
  EXPECT_THAT(report().json, testing::ContainsRegex(R"("tokenized_bytes": *[1-9])"));
  EXPECT_THAT(report().json, testing::ContainsRegex(R"("signed_documents": *[1-9])"));
}

TEST_F(GpuPrepare, BatchesAreLargerWhereThatCannotShow) {
  options().dedup.clear();
  const auto rounds = [this] {
    const Snapshot expected = from_the_cpu();
    std::atomic<int> launches = 0;
    GatedDevice counting([&](const Launch& launch) {
      if (is<SplitText>(launch)) ++launches;
      return true;
    });
    EXPECT_EQ(run_on(&counting, 1), expected);
    fs::remove_all(out());
    return launches.load();
  };
  const int when_skipping = rounds();
  options().on_bad_file = OnBadFile::kFail;
  EXPECT_LT(rounds(), when_skipping);
  options().max_rows = 1000;
  EXPECT_EQ(rounds(), when_skipping);
}

TEST_F(GpuPrepare, AFailureEndsTheRunAndTheCpuGoesOn) {
  const Snapshot expected = from_the_cpu();
  for (const auto is_fatal : {is<LowerMinima>, is<SplitText>}) {
    std::atomic<int> launches = 0;
    // Only once, so that trying again would hide it.
    GatedDevice failing([&](const Launch& launch) {
      if (is_fatal(launch) && ++launches == 7) throw Error("it fell off the bus");
      return true;
    });
    EXPECT_THAT([&] { run_on(&failing, 1); },
                ThrowsMessage<Error>(HasSubstr("--device cuda failed: it fell off the bus")));
    EXPECT_FALSE(fs::exists(out() / "manifest.json"));
    EXPECT_EQ(run_on(nullptr, 2), expected);
    fs::remove_all(out());
  }
  EXPECT_THAT(report().json, testing::ContainsRegex(R"("kept_shards": *[1-9])"));
}

TEST_F(GpuPrepare, WrongFirstResultsEndTheRun) {
  GatedDevice no_minima(std::not_fn(is<LowerMinima>));
  EXPECT_THAT([&] { run_on(&no_minima, 2); },
              ThrowsMessage<Error>(HasSubstr("first MinHash keys differ from the CPU's")));
  GatedDevice no_merges(std::not_fn(is<MergePieces>));
  EXPECT_THAT([&] { run_on(&no_merges, 2); },
              ThrowsMessage<Error>(HasSubstr(
                  "first tokens differ from the CPU's; its finished shards may be wrong")));
  EXPECT_FALSE(fs::exists(out() / "manifest.json"));
}

TEST_F(GpuPrepare, TheLibraryAloneHasNoDevice) {
  options().device = "cuda";
  EXPECT_THAT([&] { prepare({input()}, out(), tokenizer(), options()); },
              ThrowsMessage<UsageError>(HasSubstr("the Python package")));
  EXPECT_FALSE(fs::exists(out()));
}

}  // namespace
}  // namespace tokenmill::gpu

#include "tokenizer/encode_batch.h"

#include <atomic>
#include <future>

#include "base/cpus.h"
#include "base/huge_pages.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

// Enough work to be worth a thread.
constexpr std::size_t kChunkBytes = std::size_t{256} << 10;

struct Chunk {
  std::span<const std::string_view> texts;
  Buffer<TokenId> ids{};
  std::vector<std::uint64_t> ends{};
  const std::string_view* invalid = nullptr;
  bool done = false;
};

// A chunk joins the result as soon as those before it have, while it is in the CPU's cache. Its
// memory then serves the next one: fresh pages cost as much as encoding does.
class BatchRun {
 public:
  BatchRun(std::span<const std::string_view> texts, const EncodeOptions& options)
      : texts_(texts), options_(options) {
    std::size_t total = 0;
    while (!texts.empty()) {
      std::size_t count = 0;
      const std::size_t enough = total + kChunkBytes;
      for (; count < texts.size() && total < enough; ++count) total += texts[count].size() + 1;
      chunks_.push_back({texts.first(count)});
      texts = texts.subspan(count);
    }
    batch_.offsets.reserve(texts_.size() + 1);
    if (chunks_.size() > 1) try_to_reserve(total * 3 / 4);
  }

  [[nodiscard]] std::size_t chunk_count() const { return chunks_.size(); }
  TokenBatch take() { return std::move(batch_); }

  void work(Encoder& encoder) {
    try {
      for (std::size_t i = next_++; i < chunks_.size(); i = next_++) {
        Chunk& chunk = chunks_[i];
        const auto invalid = std::ranges::find_if_not(chunk.texts, utf8::is_valid);
        if (invalid != chunk.texts.end()) {
          chunk.invalid = &*invalid;
        } else {
          encoder.encode(chunk.texts, options_, std::nullopt, chunk.ids, chunk.ends);
        }
        join(chunk);
      }
    } catch (...) {
      next_ = chunks_.size();
      throw;
    }
  }

 private:
  // Enough for nearly any text. What is not used is never touched, but a limit may count it.
  void try_to_reserve(std::size_t count) {
    for (; count >= kChunkBytes && batch_.ids.capacity() == 0; count /= 2) {
      try {
        batch_.ids.reserve(count);
      } catch (const std::bad_alloc&) {
        continue;
      }
      advise_huge_pages(batch_.ids.data(), count * sizeof(TokenId));
    }
  }

  void join(Chunk& finished) {
    const std::scoped_lock lock(mutex_);
    finished.done = true;
    for (; joined_ < chunks_.size() && chunks_[joined_].done; ++joined_) {
      Chunk& chunk = chunks_[joined_];
      if (chunk.invalid != nullptr) {
        throw Error("text " + std::to_string(chunk.invalid - texts_.data()) +
                    " is not valid UTF-8; convert or repair it first");
      }
      for (const std::uint64_t end : chunk.ends) batch_.offsets.push_back(batch_.ids.size() + end);
      batch_.ids.insert(batch_.ids.end(), chunk.ids.begin(), chunk.ids.end());
      chunk = {};
    }
  }

  std::span<const std::string_view> texts_;
  EncodeOptions options_;
  std::vector<Chunk> chunks_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::size_t joined_ = 0;
  TokenBatch batch_;
};

}  // namespace

TokenBatch encode_batch(EncoderPool& encoders, std::span<const std::string_view> texts,
                        const EncodeOptions& options, unsigned workers) {
  BatchRun run(texts, options);
  const auto work = [&] { encoders.lend([&run](Encoder& encoder) { run.work(encoder); }); };
  if (workers == 0 && run.chunk_count() > 1) workers = usable_cpus();
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < std::min<std::size_t>(workers, run.chunk_count()); ++i) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
  return run.take();
}

}  // namespace tokenmill

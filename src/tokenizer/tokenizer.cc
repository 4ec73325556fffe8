#include "tokenmill/tokenizer.h"

#include <atomic>
#include <future>

#include "base/cpus.h"
#include "base/utf8.h"
#include "tokenizer/encoder_pool.h"
#include "tokenizer/native_model.h"
#include "tokenizer/tokenizer_files.h"

namespace tokenmill {
namespace {

// Enough work to be worth a thread.
constexpr std::size_t kChunkBytes = std::size_t{256} << 10;

struct Chunk {
  std::span<const std::string_view> texts;
  Buffer<TokenId> ids;
  std::vector<std::uint64_t> ends;
};

std::vector<Chunk> cut_into_chunks(std::span<const std::string_view> texts) {
  std::vector<Chunk> chunks;
  while (!texts.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < texts.size() && bytes < kChunkBytes; ++count) {
      bytes += texts[count].size() + 1;
    }
    chunks.push_back({texts.first(count), {}, {}});
    texts = texts.subspan(count);
  }
  return chunks;
}

TokenBatch joined(std::vector<Chunk>& chunks) {
  std::size_t total = 0;
  for (const Chunk& chunk : chunks) total += chunk.ids.size();
  TokenBatch batch;
  batch.ids.reserve(total);
  for (Chunk& chunk : chunks) {
    for (const std::uint64_t end : chunk.ends) batch.offsets.push_back(batch.ids.size() + end);
    batch.ids.insert(batch.ids.end(), chunk.ids.begin(), chunk.ids.end());
    chunk.ids = {};
  }
  return batch;
}

}  // namespace

Tokenizer::Tokenizer(std::shared_ptr<const TokenizerModel> model)
    : model_(std::move(model)), encoders_(std::make_shared<EncoderPool>(model_)) {}

Tokenizer Tokenizer::load(const std::string& name) {
  const std::optional<TokenizerFiles> files = find_tokenizer_files(name);
  if (!files) {
    throw Error(name + ": no such file or folder, and not in the Hugging Face cache; fetch it " +
                "with: hf download " + hub_id(name).value_or(name) +
                " tokenizer.json tokenizer_config.json");
  }
  return Tokenizer(load_native_model(*files));
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  return encode_batch({&text, 1}, options, 1).ids;
}

TokenBatch Tokenizer::encode_batch(std::span<const std::string_view> texts,
                                   const EncodeOptions& options, unsigned workers) const {
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (!utf8::is_valid(texts[i])) {
      throw Error("text " + std::to_string(i) + " is not valid UTF-8; convert or repair it first");
    }
  }
  std::vector<Chunk> chunks = cut_into_chunks(texts);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    encoders_->lend([&](Encoder& encoder) {
      for (std::size_t i = next++; i < chunks.size(); i = next++) {
        encoder.encode(chunks[i].texts, options, std::nullopt, chunks[i].ids, chunks[i].ends);
      }
    });
  };
  if (workers == 0 && chunks.size() > 1) workers = usable_cpus();
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < std::min<std::size_t>(workers, chunks.size()); ++i) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
  return joined(chunks);
}

std::string Tokenizer::decode(std::span<const TokenId> ids, bool skip_special_tokens) const {
  return model_->decode(ids, skip_special_tokens);
}

std::optional<TokenId> Tokenizer::token_to_id(std::string_view token) const {
  return model_->token_to_id(token);
}

std::optional<std::string> Tokenizer::id_to_token(TokenId id) const {
  return model_->id_to_token(id);
}

std::size_t Tokenizer::vocab_size() const { return model_->info().vocab_size; }

}  // namespace tokenmill

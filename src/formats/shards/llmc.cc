#include "formats/shards/llmc.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/bytes.h"
#include "base/file.h"
#include "base/quoting.h"
#include "formats/shards/shard_kind.h"
#include "formats/shards/staging.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kHeaderBytes = kLlmcShard.header_bytes;

class LlmcSink final : public Sink {
 public:
  LlmcSink(const Staging& staging, const std::filesystem::path& stem, unsigned token_bytes)
      : storage_(staging.storage),
        stem_(stem),
        token_bytes_(token_bytes),
        tokens_(staging, stem_ + ".bin"),
        ends_(staging, stem_ + ".ends") {
    tokens_.append(llmc_header(token_bytes_, 0));
  }

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    for (std::size_t row = begin; row < end; ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      count_ += batch.tokens.length(row);
      ends_.append(bytes_of(&count_));
    }
    if (count_ > kMostLlmcTokens) {
      throw file_error(stem_, "an llmc shard holds under 2^31 tokens; use smaller shards");
    }
    append_tokens(batch.tokens.slice(begin, end), token_bytes_, tokens_);
  }

  // The .bin opens with its count, so its header and its checksum can only be made now.
  void commit(std::vector<FileSummary>& files) override {
    const std::filesystem::path& staged = tokens_.flush();
    write_header(staged);
    Checksum checksum;
    for (std::uint64_t at = 0; at < tokens_.size(); at += kReadBytes) {
      checksum.add(storage_->read(staged, at, kReadBytes));
    }
    files.push_back(tokens_.commit());
    files.back().checksum = checksum.hex();
    files.push_back(ends_.commit());
  }

 private:
  static constexpr std::uint64_t kReadBytes = std::uint64_t{4} << 20;

  void write_header(const std::filesystem::path& staged) const {
    const std::string header = llmc_header(token_bytes_, count_);
    const File file(staged, O_WRONLY);
    if (std::cmp_not_equal(::pwrite(file.descriptor(), header.data(), header.size(), 0),
                           header.size())) {
      throw system_failure(staged, "write it");
    }
  }

  Storage* storage_;
  std::string stem_;
  unsigned token_bytes_;
  std::uint64_t count_ = 0;
  StagedFile tokens_;
  StagedFile ends_;
};

Error damaged_ends(const std::filesystem::path& path) {
  return damaged(path, "the index is damaged");
}

}  // namespace

std::string llmc_header(unsigned token_bytes, std::uint64_t tokens) {
  // The magic number and version that llm.c has for GPT-2's uint16, or for Llama 3's uint32.
  const std::array<std::uint32_t, kHeaderBytes / 4> header{token_bytes == 2 ? 20240520U : 20240801U,
                                                           token_bytes == 2 ? 1U : 7U,
                                                           static_cast<std::uint32_t>(tokens)};
  return std::string(bytes_of(&header));
}

std::unique_ptr<Sink> llmc_sink(const Staging& staging, const std::filesystem::path& stem,
                                unsigned token_bytes) {
  return std::make_unique<LlmcSink>(staging, stem, token_bytes);
}

LlmcIndex::LlmcIndex(std::filesystem::path path, std::string_view stored, unsigned token_bytes,
                     std::uint64_t documents, std::uint64_t bin_bytes)
    : path_(std::move(path)),
      stored_(stored),
      token_bytes_(token_bytes),
      tokens_((bin_bytes - kHeaderBytes) / token_bytes) {
  if (bin_bytes < kHeaderBytes || bin_bytes % token_bytes != 0 || stored.size() % 8 != 0 ||
      stored.size() / 8 != documents || tokens_before(documents) != tokens_) {
    throw damaged_ends(path_);
  }
}

TokenIndex::Extent LlmcIndex::extent(std::uint64_t document) const {
  const std::uint64_t begin = tokens_before(document);
  const std::uint64_t end = tokens_before(document + 1);
  if (begin >= end || end > tokens_) throw damaged_ends(path_);
  return {.begin = kHeaderBytes + (begin * token_bytes_), .bytes = (end - begin) * token_bytes_};
}

void LlmcIndex::check() const {
  for (std::uint64_t i = 0; i < stored_.size() / 8; ++i) {
    if (tokens_before(i) >= tokens_before(i + 1)) throw damaged_ends(path_);
  }
}

std::uint64_t LlmcIndex::tokens_before(std::uint64_t document) const {
  return document == 0 ? 0 : number_at<std::uint64_t>(stored_, 8 * (document - 1));
}

}  // namespace tokenmill

#include "formats/shards/megatron.h"

#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/quoting.h"
#include "formats/shards/staging.h"

namespace tokenmill {
namespace {

// After the header, the index has each sequence's length (int32), then each one's byte offset
// (int64), then the sequence numbers at document boundaries (int64). Our documents are sequences.
std::string index_header(unsigned token_bytes, std::uint64_t documents) {
  constexpr std::uint64_t kVersion = 1;
  constexpr char kUint16 = 8;
  constexpr char kInt32 = 4;
  const std::uint64_t boundaries = documents + 1;
  std::string header("MMIDIDX\0\0", 9);
  header += bytes_of(&kVersion);
  header += token_bytes == 2 ? kUint16 : kInt32;
  header += bytes_of(&documents);
  header += bytes_of(&boundaries);
  return header;
}

constexpr std::size_t kHeaderBytes = 34;

class MegatronSink final : public Sink {
 public:
  MegatronSink(const Staging& staging, const std::filesystem::path& stem, unsigned token_bytes)
      : staging_(staging),
        stem_(stem),
        token_bytes_(token_bytes),
        tokens_(staging, stem_ + ".bin"),
        lengths_(staging, stem_ + ".lengths") {}

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    for (std::size_t row = begin; row < end; ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      const auto length = static_cast<std::int32_t>(batch.tokens.length(row));
      lengths_.append(bytes_of(&length));
    }
    append_tokens(batch.tokens.slice(begin, end), token_bytes_, tokens_);
  }

  void commit(std::vector<FileSummary>& files) override {
    const std::uint64_t documents = lengths_.size() / sizeof(std::int32_t);
    StagedFile index(staging_, stem_ + ".idx");
    index.append(index_header(token_bytes_, documents));
    read_back(lengths_, [&](std::string_view lengths) { index.append(lengths); });
    std::uint64_t offset = 0;
    read_back(lengths_, [&](std::string_view lengths) {
      for (std::size_t at = 0; at < lengths.size(); at += sizeof(std::int32_t)) {
        index.append(bytes_of(&offset));
        offset += std::uint64_t{number_at<std::uint32_t>(lengths, at)} * token_bytes_;
      }
    });
    for (std::uint64_t boundary = 0; boundary <= documents; ++boundary) {
      index.append(bytes_of(&boundary));
    }
    files.push_back(tokens_.commit());
    files.push_back(index.commit());
  }

 private:
  Staging staging_;
  std::string stem_;
  unsigned token_bytes_;
  StagedFile tokens_;
  // The index opens with its count, so lengths wait here, on disk. Never committed.
  StagedFile lengths_;
};

Error damaged_index(const std::filesystem::path& path) {
  return damaged(path, "the index is damaged");
}

}  // namespace

std::unique_ptr<Sink> megatron_sink(const Staging& staging, const std::filesystem::path& stem,
                                    unsigned token_bytes) {
  return std::make_unique<MegatronSink>(staging, stem, token_bytes);
}

MegatronIndex::MegatronIndex(std::filesystem::path path, std::string_view stored,
                             unsigned token_bytes, std::uint64_t documents, std::uint64_t bin_bytes)
    : path_(std::move(path)),
      stored_(stored),
      token_bytes_(token_bytes),
      documents_(documents),
      bin_bytes_(bin_bytes) {
  if (!stored.starts_with(index_header(token_bytes, documents)) || documents > stored.size() ||
      stored.size() != kHeaderBytes + (20 * documents) + 8 || offset(0) != 0) {
    throw damaged_index(path_);
  }
}

MegatronIndex::Extent MegatronIndex::extent(std::uint64_t document) const {
  const std::uint64_t begin = offset(document);
  const std::uint64_t end = offset(document + 1);
  const std::uint64_t length = number_at<std::uint32_t>(stored_, kHeaderBytes + (4 * document));
  if (begin > end || end > bin_bytes_ || begin % token_bytes_ != 0 ||
      end - begin != length * token_bytes_) {
    throw damaged_index(path_);
  }
  return {.begin = begin, .bytes = end - begin};
}

void MegatronIndex::check() const {
  const std::uint64_t boundaries = kHeaderBytes + (12 * documents_);
  for (std::uint64_t i = 0; i <= documents_; ++i) {
    if (number_at<std::uint64_t>(stored_, boundaries + (8 * i)) != i ||
        (i < documents_ && extent(i).bytes == 0)) {
      throw damaged_index(path_);
    }
  }
}

std::uint64_t MegatronIndex::offset(std::uint64_t document) const {
  if (document == documents_) return bin_bytes_;
  return number_at<std::uint64_t>(stored_, kHeaderBytes + (4 * documents_) + (8 * document));
}

}  // namespace tokenmill

#include <algorithm>
#include <vector>

#include "fuzz.h"
#include "loader/data/document_index.h"

// The input is two bytes: the kind of file, and the size of the .bin in tokens or bytes. Then
// comes another tool's .idx, an .ends, or the start of an llm.c file whose other bytes are zero.

namespace tokenmill {
namespace {

using namespace loader;

class MemoryReader final : public RangeReader {
 public:
  MemoryReader(std::string_view bytes, std::uint64_t size) : bytes_(bytes), size_(size) {}

  [[nodiscard]] const std::filesystem::path& path() const override { return path_; }
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] std::uint64_t modified_ns() const override { return 0; }
  void read_at(std::uint64_t offset, std::span<char> out) const override {
    require(offset <= size_ && out.size() <= size_ - offset, "a read is inside the file");
    std::ranges::fill(out, '\0');
    if (offset < bytes_.size()) std::ranges::copy(bytes_.substr(offset, out.size()), out.begin());
  }
  void check_unchanged() const override {}

 private:
  std::filesystem::path path_ = "fuzzed";
  std::string_view bytes_;
  std::uint64_t size_;
};

void fuzz_index(const RangeReader& file, const ShardLayout& layout, std::int64_t table_bytes) {
  TableBudget budget = table_bytes;
  const DocumentIndex index(file, layout, budget);
  std::vector<std::uint64_t> scratch;
  for (std::uint64_t token = 0; token < layout.tokens; token += 3) {
    const std::uint64_t end = std::min(token + 20, layout.tokens);
    std::vector<std::uint64_t> later;
    const std::uint64_t document = index.find(token, end, later, scratch);
    require(document + later.size() < layout.documents, "the documents exist");
    const auto starts = index.starts(document, later.size() + 1, scratch);
    require(starts[0] <= token && token < starts[1], "the document holds the token");
    require(std::ranges::equal(later, starts.subspan(1, later.size())) && starts.back() >= end &&
                starts.back() <= layout.tokens,
            "the later documents are those up to the end");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.size() < 2) return;
  const auto kind = static_cast<std::uint8_t>(input[0]);
  const auto size = static_cast<std::uint8_t>(input[1]);
  const std::int64_t table_bytes = kind & 4 ? 1 << 20 : 0;
  input.remove_prefix(2);
  const MemoryReader file(input, input.size());
  if (kind % 4 == 3) {
    const MemoryReader bin(input, 1000 + size);
    const std::optional<ShardLayout> layout = llmc_layout(bin);
    require(!layout || 1024 + (layout->tokens * layout->token_bytes()) == bin.size(),
            "the tokens fill the file");
  } else if (kind % 4 == 2) {
    fuzz_index(file, {.division = Division::kEnds, .tokens = size, .documents = input.size() / 8},
               table_bytes);
  } else {
    ShardLayout layout = megatron_layout(file, size);
    if (kind % 4 == 1 && layout.documents == layout.sequences) {
      layout.division = Division::kSequences;
    }
    fuzz_index(file, layout, table_bytes);
  }
}

}  // namespace tokenmill

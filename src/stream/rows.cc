#include "stream/rows.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/bytes.h"
#include "tokenmill/error.h"

namespace tokenmill::stream {
namespace {

struct Header {
  std::uint32_t rows;
  std::uint32_t pieces;
  std::uint32_t width;
  std::uint32_t has_marks;
};

bool rises_from_zero(std::span<const std::uint32_t> starts) {
  return starts[0] == 0 && std::ranges::adjacent_find(starts, std::greater_equal()) == starts.end();
}

}  // namespace

Rows::Rows(const TokenView& tokens, const loader::PackedRows& packed) {
  std::vector<std::uint32_t> starts{0};
  starts.insert(starts.end(), packed.ends.begin(), packed.ends.end());
  starts.push_back(0);
  std::uint64_t count = 0;
  for (const Extent piece : packed.extents) starts.push_back(count += piece.length);
  if (count > UINT32_MAX) throw Error("a buffer has 2^32 tokens or more; lower buffer_tokens");
  const Header header{.rows = static_cast<std::uint32_t>(packed.ends.size()),
                      .pieces = static_cast<std::uint32_t>(packed.extents.size()),
                      .width = static_cast<std::uint32_t>(tokens.width),
                      .has_marks = !tokens.marks.empty()};

  const auto out = std::make_shared<Buffer<char>>();
  out->room_for(sizeof(header) + (4 * starts.size()) + (count * (header.width + header.has_marks)));
  out->append(bytes_of(&header));
  out->append(bytes_of(starts.data(), starts.size()));
  for (const Extent piece : packed.extents) out->append(tokens.part(piece).ids);
  if (header.has_marks != 0) {
    for (const Extent piece : packed.extents) {
      out->append(bytes_of(tokens.part(piece).marks.data(), piece.length));
    }
  }
  bytes_ = {out->data(), out->size()};
  owner_ = out;
  map();
}

Rows::Rows(std::string_view bytes, std::shared_ptr<const void> owner, std::uint64_t capacity)
    : owner_(std::move(owner)), bytes_(bytes) {
  if (bytes.empty()) return;
  bool sound = map() && rises_from_zero(rows_) && rows_.back() == pieces_.size() - 1 &&
               rises_from_zero(pieces_);
  for (std::size_t row = 0; sound && row < size(); ++row) {
    sound = pieces_[rows_[row + 1]] - pieces_[rows_[row]] <= capacity;
  }
  if (!sound) throw Error("a stream's stored rows are damaged");
}

bool Rows::map() {
  if (bytes_.size() < sizeof(Header)) return false;
  const auto header = number_at<Header>(bytes_, 0);
  std::string_view rest = bytes_.substr(sizeof(Header));
  const std::uint64_t starts = std::uint64_t{header.rows} + header.pieces + 2;
  if (rest.size() < 4 * starts || (header.width != 2 && header.width != 4)) return false;
  const std::span numbers(reinterpret_cast<const std::uint32_t*>(rest.data()), starts);
  rows_ = numbers.first(std::size_t{header.rows} + 1);
  pieces_ = numbers.subspan(rows_.size());
  rest.remove_prefix(numbers.size_bytes());

  const std::uint64_t count = pieces_.back();
  const std::uint64_t marks = header.has_marks != 0 ? count : 0;
  if (rest.size() != (count * header.width) + marks) return false;
  const std::span all(reinterpret_cast<const std::uint8_t*>(rest.data()), rest.size());
  tokens_ = {header.width, rest.substr(0, count * header.width), all.last(marks)};
  return true;
}

std::vector<Extent> Rows::pieces() const {
  std::vector<Extent> extents;
  for (std::size_t i = 1; i < pieces_.size(); ++i) {
    extents.push_back({pieces_[i - 1], pieces_[i] - pieces_[i - 1]});
  }
  return extents;
}

void Rows::write(std::uint64_t row, bool with_labels, loader::RowWriter& writer,
                 std::vector<std::uint64_t>& starts) const {
  const std::uint64_t begin = pieces_[rows_[row]];
  const std::uint64_t length = pieces_[rows_[row + 1]] - begin;
  const TokenView part = tokens_.part({begin, length});
  const auto type = part.width == 2 ? loader::TokenType::kUint16 : loader::TokenType::kInt32;
  writer.add_checked_tokens(part.ids.data(), type, length);
  if (with_labels && !part.marks.empty()) writer.mask_labels(part.marks);
  starts.clear();
  for (std::size_t i = rows_[row]; i < rows_[row + 1]; ++i) starts.push_back(pieces_[i] - begin);
  writer.end_row(starts);
}

}  // namespace tokenmill::stream

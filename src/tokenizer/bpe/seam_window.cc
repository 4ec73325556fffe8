#include "tokenizer/bpe/seam_window.h"

#include <algorithm>

#include "base/utf8.h"
#include "tokenizer/bpe/settled_token.h"

namespace tokenmill {
namespace {

// In place. Returns the new end.
char* marks_to_blanks(char* begin, const char* end) {
  std::string_view rest(begin, end);
  std::size_t mark = rest.find(kSpaceMark);
  if (mark == std::string_view::npos) return begin + rest.size();
  char* out = begin;
  for (; mark != std::string_view::npos; mark = rest.find(kSpaceMark)) {
    std::memmove(out, rest.data(), mark);
    out += mark;
    *out++ = ' ';
    rest.remove_prefix(mark + kSpaceMark.size());
  }
  return std::ranges::copy(rest, out).out;
}

}  // namespace

SeamWindow::SeamWindow(const Seams& seams, PieceEncoder& pieces, std::size_t window_bytes)
    : seams_(seams), pieces_(pieces), window_bytes_(window_bytes) {
  buffer_.append(std::string(simd::kPadding, ' '));
  bounds_.push_back(0);
}

void SeamWindow::clear() {
  buffer_.resize(simd::kPadding);
  scanned_ = 0;
  bounds_.resize(1);
}

void SeamWindow::add_text(std::string_view text, Buffer<TokenId>& ids) {
  while (!text.empty()) {
    std::size_t size = std::min(window_bytes_, text.size());
    while (size < text.size() && utf8::is_continuation(text[size])) ++size;
    append(text.substr(0, size), ids);
    text.remove_prefix(size);
  }
}

void SeamWindow::add_token(TokenId id, Buffer<TokenId>& ids) {
  append(settled_token::piece_of(id), ids);
}

inline void SeamWindow::append(std::span<const char> bytes, Buffer<TokenId>& ids) {
  buffer_.append(bytes);
  if (buffer_.size() - simd::kPadding - scanned_ < window_bytes_) return;
  find_cuts();
  encode_up_to_last_cut(ids);
}

void SeamWindow::finish(Buffer<TokenId>& ids) {
  find_cuts();
  if (scanned_ != 0) bounds_.push_back(scanned_);
  encode_up_to_last_cut(ids);
}

void SeamWindow::find_cuts() {
  buffer_.set_end(marks_to_blanks(start() + scanned_, buffer_.end()));
  check_piece_fits(buffer_.size());
  const auto size = static_cast<std::uint32_t>(buffer_.size() - simd::kPadding);
  std::uint32_t* const room = bounds_.room_for(size - scanned_);
  bounds_.set_end(seams_.find_cuts(start(), std::max(scanned_, 1U), size, room));
  scanned_ = size;
}

void SeamWindow::encode_up_to_last_cut(Buffer<TokenId>& ids) {
  const std::uint32_t done = bounds_[bounds_.size() - 1];
  if (done == 0) return;
  std::memset(buffer_.room_for(simd::kPadding), ' ', simd::kPadding);
  pieces_.add({start(), bounds_}, ids);
  scanned_ -= done;
  std::memmove(start(), start() + done, scanned_);
  buffer_.resize(simd::kPadding + scanned_);
  bounds_.resize(1);
}

}  // namespace tokenmill

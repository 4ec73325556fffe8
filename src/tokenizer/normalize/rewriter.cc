#include "tokenizer/normalize/rewriter.h"

#include <algorithm>
#include <utility>

#include "base/utf8.h"

namespace tokenmill {

Rewriter::Rewriter(std::string_view input, std::span<const ByteRange> origins, TracedText& out)
    : input_(input), origins_(origins), out_(out) {
  out.bytes.clear();
  out.origins.clear();
}

void Rewriter::add_origins(std::size_t count, ByteRange origin) {
  out_.origins.set_end(std::fill_n(out_.origins.room_for(count), count, origin));
}

void Rewriter::trace(std::string_view text) {
  if (text.empty()) return;
  last_was_inserted_ = false;
  if (text.data() == input_.data() + taken_) {
    out_.origins.append(origins_.subspan(taken_, text.size()));
    taken_ += text.size();
    return;
  }
  for (std::size_t at = 0; at < text.size(); at += utf8::length(text[at])) {
    add_origins(utf8::length(text[at]), origins_[taken_]);
    taken_ += utf8::length(input_[taken_]);
  }
}

void Rewriter::insert(std::string_view text) {
  out_.bytes.append(text);
  if (!tracing() || text.empty()) return;
  add_origins(text.size(), taken_ != 0 ? origins_[taken_ - 1] : ByteRange{});
  last_was_inserted_ = true;
}

void Rewriter::drop(std::string_view text) {
  if (!tracing()) return;
  for (const char byte : text) {
    if (!utf8::is_continuation(byte)) taken_ += utf8::length(input_[taken_]);
  }
}

void Rewriter::put_common(std::string_view& old, std::string_view& text) {
  std::size_t size = 0;
  for (; !old.empty() && size < text.size(); size += utf8::length(text[size])) {
    old.remove_prefix(utf8::length(old[0]));
  }
  put(text.substr(0, size));
  text.remove_prefix(size);
}

void Rewriter::exchange_as_precompiled(std::string_view old, std::string_view text) {
  if (!tracing()) {
    out_.bytes.append(text);
    return;
  }
  put_common(old, text);
  insert(text);
  // With nothing to charge it to, the drop is forgotten, and all later origins are early.
  if (old.empty() || out_.bytes.empty()) return;
  if (std::exchange(last_was_inserted_, false)) {
    const unsigned length = utf8::decode_before(out_.bytes.end()).length;
    std::fill_n(out_.origins.end() - length, length, origins_[taken_]);
  }
  drop(old);
}

}  // namespace tokenmill

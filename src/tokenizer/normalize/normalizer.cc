#include "tokenizer/normalize/normalizer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/utf8.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

// memmem takes linear time, which string_view::find does not.
std::optional<std::string_view> find_literal(std::string_view literal, std::string_view text) {
  const void* const found = memmem(text.data(), text.size(), literal.data(), literal.size());
  if (found == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(found), literal.size());
}

void strip(StripStep step, Rewriter& out) {
  std::string_view kept = out.input();
  while (step.left && !kept.empty() && unicode::is_space(utf8::decode(kept.data()).code)) {
    kept.remove_prefix(utf8::length(kept[0]));
  }
  while (step.right && !kept.empty()) {
    const utf8::Char last = utf8::decode_before(kept.data() + kept.size());
    if (!unicode::is_space(last.code)) break;
    kept.remove_suffix(last.length);
  }
  out.drop({out.input().data(), kept.data()});
  out.put(kept);
}

}  // namespace

Normalizer::Normalizer(std::span<const NormalizerStep> steps) : steps_(steps) {
  for (const NormalizerStep& step : steps) {
    if (const auto* rules = std::get_if<std::vector<CharRule>>(&step)) memos_.emplace_back(*rules);
  }
}

std::string_view Normalizer::normalize(std::string_view raw) {
  if (steps_.empty()) return raw;
  run(raw, {}, normal_);
  return normal_.view();
}

std::span<const ByteRange> Normalizer::origins(std::string_view raw) {
  traced_.origins.resize(raw.size());
  for (std::uint32_t at = 0; at < raw.size();) {
    const std::uint32_t length = utf8::length(raw[at]);
    std::fill_n(&traced_.origins[at], length, ByteRange{at, at + length});
    at += length;
  }
  run(raw, traced_.origins, traced_);
  return traced_.origins;
}

void Normalizer::run(std::string_view text, std::span<const ByteRange> origins, TracedText& out) {
  auto memo = memos_.begin();
  for (const NormalizerStep& step : steps_) {
    Rewriter rewriter(text, origins, between_steps_);
    if (const auto* precompiled = std::get_if<Precompiled>(&step)) {
      precompiled->apply(rewriter);
    } else if (const auto* replacing = std::get_if<ReplaceStep>(&step)) {
      replace(*replacing, rewriter);
    } else if (const auto* stripping = std::get_if<StripStep>(&step)) {
      strip(*stripping, rewriter);
    } else {
      if (!origins.empty() || !memo->rewrite(text, between_steps_.bytes)) {
        memo->rewrite_plainly(text, origins, between_steps_);
      }
      ++memo;
    }
    std::swap(out, between_steps_);
    text = out.view();
    origins = out.origins;
    if (text.empty()) return;
  }
}

std::optional<std::string_view> Normalizer::find(const ReplaceStep& step, std::string_view text) {
  if (const auto* regex = std::get_if<Regex>(&step.pattern)) return search_.find(*regex, text);
  if (const auto* literal = std::get_if<std::string>(&step.pattern)) {
    return find_literal(*literal, text);
  }
  const auto pair = find_literal("  ", text);
  if (!pair) return std::nullopt;
  text.remove_prefix(pair->data() - text.data());
  return text.substr(0, text.find_first_not_of(' '));
}

// The content takes the origin of the last character that it replaces.
void Normalizer::replace(const ReplaceStep& step, Rewriter& out) {
  std::string_view rest = out.input();
  while (const auto match = find(step, rest)) {
    out.put({rest.data(), match->data()});
    out.drop(*match);
    out.insert(step.content);
    rest.remove_prefix(match->data() + match->size() - rest.data());
  }
  out.put(rest);
}

}  // namespace tokenmill

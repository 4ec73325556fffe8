#include "stages/filters/url_list.h"

#include <algorithm>

#include "base/batch.h"
#include "formats/scan.h"
#include "tokenizer/bpe/hash_bytes.h"

namespace tokenmill::filters {
namespace {

// Writes HOST/PATH in lower case, and returns the host's size.
std::size_t normalize(std::string_view url, std::string& out) {
  url = trimmed(url);
  const std::size_t slash = url.find_first_of("/?#");
  if (slash != kNotFound && url.substr(slash).starts_with("//") &&
      (slash == 0 || url[slash - 1] == ':')) {
    url.remove_prefix(slash + 2);
  }
  std::string_view host = url.substr(0, url.find_first_of("/?#"));
  const std::string_view path = url.substr(host.size());
  host.remove_prefix(host.rfind('@') + 1);
  host =
      host.starts_with('[') ? host.substr(0, host.find(']') + 1) : host.substr(0, host.find(':'));
  host = trimmed_right(host, ".");
  out.assign(host).append(path.starts_with('/') ? "" : "/").append(path);
  for (char& byte : out) byte = lower_case(byte);
  return host.size();
}

std::string_view without_www(std::string_view url) {
  return url.substr(url.starts_with("www.") ? 4 : 0);
}

}  // namespace

const char* UrlList::add(std::string_view line) {
  if (line.starts_with('#')) return nullptr;
  // As in a hosts file.
  for (const std::string_view address : {"0.0.0.0", "127.0.0.1"}) {
    if (line.starts_with(address) && line.find_first_of(" \t") == address.size()) {
      line = trimmed(line.substr(address.size()));
    }
  }
  if (const std::size_t note = line.find('#');
      note != kNotFound && note > 0 && is_blank(line.substr(note - 1, 1))) {
    line = line.substr(0, note);
  }
  if (line.starts_with("*.")) line.remove_prefix(1);
  if (line.starts_with('.')) line.remove_prefix(1);
  const std::size_t size = normalize(line, scratch_);
  const std::string_view host(scratch_.data(), size);
  if (host.empty() || host.find_first_of(" \t\"*^|") != kNotFound) {
    return "is neither a domain nor a URL; mend it, or start it with #";
  }
  if (scratch_.size() == size + 1) {
    domains_.insert(hash_bytes(host));
  } else {
    prefix_lines_.append(without_www(scratch_));
    prefix_lines_.push_back('\n');
  }
  return nullptr;
}

void UrlList::finish() {
  for (std::string_view lines = as_text(prefix_lines_); !lines.empty();) {
    lines.remove_prefix(prefixes_.emplace_back(lines.substr(0, lines.find('\n'))).size() + 1);
  }
  std::ranges::sort(prefixes_);
  std::size_t kept = 0;
  for (const std::string_view prefix : prefixes_) {
    if (kept == 0 || !prefix.starts_with(prefixes_[kept - 1])) prefixes_[kept++] = prefix;
  }
  prefixes_.resize(kept);
}

const char* UrlList::judge(std::string_view url, std::string& scratch) const {
  constexpr std::size_t kLongestDomain = 255;
  const std::size_t size = normalize(url, scratch);
  for (std::string_view host(scratch.data(), size); !host.empty();) {
    if (host.size() <= kLongestDomain && domains_.find(hash_bytes(host)) != nullptr) {
      return "block_urls:domain";
    }
    host.remove_prefix(std::min(host.find('.'), host.size() - 1) + 1);
  }
  const std::string_view whole = without_www(scratch);
  const auto after = std::ranges::upper_bound(prefixes_, whole);
  return after != prefixes_.begin() && whole.starts_with(after[-1]) ? "block_urls:prefix" : nullptr;
}

}  // namespace tokenmill::filters

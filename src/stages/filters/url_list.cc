#include "stages/filters/url_list.h"

#include <algorithm>

#include "base/batch.h"
#include "base/utf8.h"
#include "formats/scan.h"
#include "tokenizer/hash_bytes.h"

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

// Other characters show that the line is a table's row, a pattern or a rule for an ad blocker.
bool is_host(std::string_view host) {
  if (host.starts_with('[')) {
    return host.size() > 2 && host.find_first_not_of("0123456789abcdef:.", 1) == host.size() - 1;
  }
  return !host.empty() && std::ranges::all_of(host, [](char byte) {
    return !utf8::is_ascii(byte) || (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') ||
           byte == '.' || byte == '-' || byte == '_' || byte == '%';
  });
}

std::string_view take_field(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find_first_of(kWhiteSpace));
  line = trimmed(line.substr(field.size()));
  if (line.starts_with('#')) line = {};
  return field;
}

}  // namespace

const char* UrlList::add(std::string_view line) {
  static constexpr std::string_view kNowhere[] = {"0.0.0.0", "127.0.0.1", "::", "::1"};
  if (line.starts_with('#')) return nullptr;
  const std::string_view first = take_field(line);
  bool is_sound = line.empty() ? add_entry(first) : std::ranges::count(kNowhere, first) > 0;
  // As in a hosts file.
  while (is_sound && !line.empty()) is_sound = add_entry(take_field(line));
  return is_sound ? nullptr : "is neither a domain nor a URL; mend it, or start it with #";
}

bool UrlList::add_entry(std::string_view entry) {
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) entry.remove_prefix(1);
  if (entry.ends_with('*') && entry.find('/') != kNotFound) entry.remove_suffix(1);
  const std::size_t size = normalize(entry, scratch_);
  const std::string_view host(scratch_.data(), size);
  if (!is_host(host)) return false;
  const bool is_domain = scratch_.size() == size + 1;
  if (is_domain) domains_.insert(hash_bytes(host));
  if (!is_domain || host.starts_with("www.")) {
    prefix_lines_.append(without_www(scratch_));
    prefix_lines_.push_back('\n');
  }
  return true;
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

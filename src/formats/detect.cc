#include "formats/detect.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "base/utf8.h"
#include "formats/jsonl.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view magic;
  std::string_view what;
  std::string_view fix;
  std::size_t offset = 0;
};

constexpr std::string_view kConvert = "convert it to JSON Lines (one object a line)";
constexpr std::string_view kUnpack = "unpack it, or compress it with gzip or zstd";
constexpr std::string_view kFromUtf16 = "convert it with `iconv -f UTF-16 -t UTF-8`";
constexpr std::string_view kFromUtf32 = "convert it with `iconv -f UTF-32 -t UTF-8`";

constexpr auto kSignatures = std::to_array<Signature>({
    {"version https://git-lfs", "a Git LFS pointer", "fetch the data with `git lfs pull`"},
    {"PAR1", "Parquet", kConvert},
    {"ARROW1", "Arrow", kConvert},
    {"\xFF\xFF\xFF\xFF", "an Arrow stream", kConvert},
    {"%PDF-", "PDF", kConvert},
    {"WARC/", "WARC", kConvert},
    {"\xFD\x37zXZ", "compressed twice", "unpack it once"},
    {"\x04\x22\x4D\x18", "compressed with LZ4", kUnpack},
    {"\x1F\x8B", "compressed twice", "unpack it once"},
    {"\x28\xB5\x2F\xFD", "compressed twice", "unpack it once"},
    {"PK\x03\x04", "a zip archive", "unpack it"},
    {"ustar\0"sv, "a tar archive", "unpack it", 257},
    {"ustar  \0"sv, "a tar archive", "unpack it", 257},
    {"\xFF\xFE\0\0"sv, "UTF-32", kFromUtf32},
    {"\0\0\xFE\xFF"sv, "UTF-32", kFromUtf32},
    {"\xFF\xFE", "UTF-16", kFromUtf16},
    {"\xFE\xFF", "UTF-16", kFromUtf16},
    {"{\0"sv, "UTF-16", "convert it with `iconv -f UTF-16LE -t UTF-8`"},
    {"\0{"sv, "UTF-16", "convert it with `iconv -f UTF-16BE -t UTF-8`"},
});

std::string verdict(std::string_view what, std::string_view fix) {
  return "it is " + std::string(what) + ", and only UTF-8 JSON Lines can be read; " +
         std::string(fix);
}

// The lines that aren't blank, trimmed.
std::vector<std::string_view> lines_of(std::string_view head) {
  std::vector<std::string_view> lines;
  while (!head.empty()) {
    std::string_view line = head.substr(0, head.find('\n'));
    head.remove_prefix(std::min(head.size(), line.size() + 1));
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    const std::size_t first = line.find_first_not_of(" \t\r");
    if (first == std::string_view::npos) continue;
    lines.push_back(line.substr(first, line.find_last_not_of(" \t\r") + 1 - first));
  }
  return lines;
}

// As against a stray line above the records, such as `[1, 2]` or `[INFO] started`.
bool opens_array(std::string_view first, std::string_view second) {
  if (!first.starts_with('[')) return false;
  if (!second.starts_with('{')) return true;
  const std::size_t element = first.find_first_not_of(" \t", 1);
  return element == std::string_view::npos || (first[element] == '{' && !first.ends_with(']'));
}

// Damage hits UTF-8 here and there; in another encoding, most runs of non-ASCII bytes are invalid.
bool in_another_encoding(std::string_view head) {
  std::size_t valid = 0;
  std::size_t invalid = 0;
  for (const auto* at = head.begin(); at != head.end();) {
    const auto* const run = std::find_if_not(at, head.end(), utf8::is_ascii);
    at = std::find_if(run, head.end(), utf8::is_ascii);
    if (at == head.end()) break;  // The head may end inside a character.
    if (utf8::is_valid({run, at})) {
      ++valid;
    } else if (static_cast<std::uint8_t>(*run) < 0xFE) {  // These two are usually plain junk.
      ++invalid;
    }
  }
  return invalid >= 2 && invalid > valid;
}

}  // namespace

std::string why_not_jsonl(std::string_view head) {
  for (const Signature& signature : kSignatures) {
    if (head.substr(std::min(signature.offset, head.size())).starts_with(signature.magic)) {
      return verdict(signature.what, signature.fix);
    }
  }
  const std::vector<std::string_view> lines = lines_of(head);
  if (lines.empty()) return "";
  const std::string_view first = lines.front();
  // In JSON Lines too, the first record may be longer than the head, or broken.
  const bool first_is_cut = head.size() == kHeadBytes && head.find('\n') == std::string_view::npos;
  const std::string_view second = lines.size() > 1 ? lines[1] : "";
  if (opens_array(first, second)) return verdict("one JSON array", "convert it with `jq -c '.[]'`");
  if (first.find("}\r{") != std::string_view::npos) {
    return verdict("JSON whose lines end in CR alone", R"(convert it with `tr '\r' '\n'`)");
  }
  if (first.starts_with('{') && !first.ends_with('}') && !first_is_cut &&
      !(second.starts_with('{') && second.ends_with('}')) &&
      (second.starts_with('"') || first.ends_with('['))) {
    return verdict("JSON whose objects span lines", "convert it with `jq -c .`");
  }
  if (!first_is_cut &&
      std::ranges::none_of(lines, [](std::string_view line) { return line.starts_with('{'); })) {
    return verdict("not JSON (maybe CSV, HTML or plain text)", kConvert);
  }
  if (in_another_encoding(head)) {
    return verdict("in another encoding", "convert it, say with `iconv -f WINDOWS-1252 -t UTF-8`");
  }
  return "";
}

}  // namespace tokenmill

#include "formats/unreadable.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "base/quoting.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

struct Container {
  std::string_view magic;
  std::string_view verdict;
  std::size_t offset = 0;
};

constexpr std::string_view kTwice = "compressed twice; unpack it once";
constexpr std::string_view kTar = "a tar archive; unpack it";

constexpr auto kContainers = std::to_array<Container>({
    {"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"},
    {"\x04\x22\x4D\x18", "compressed with LZ4; unpack it, or compress it with gzip or zstd"},
    {"\x1F\x8B", kTwice},
    {"\x28\xB5\x2F\xFD", kTwice},
    {"\xFD\x37zXZ", kTwice},
    {"1AY&SY", kTwice, 4},
    {"PK\x03\x04", "a zip archive or an Office file; unpack it, or save it as CSV or text"},
    {"{\\rtf", "RTF; save it as plain text"},
    {"ustar\0"sv, kTar, 257},
    {"ustar  \0"sv, kTar, 257},
});

// Null unless the NULs fall as they do in text whose characters take two or four bytes.
const char* wide_encoding(std::string_view text) {
  std::array<std::size_t, 4> nuls{};
  for (std::size_t i = 0; i < text.size(); ++i) nuls[i % 4] += text[i] == '\0' ? 1 : 0;
  const auto often = [&](std::size_t place) { return nuls[place] * 16 > text.size(); };
  const auto seldom = [&](std::size_t place) { return nuls[place] * 64 < text.size(); };
  if (seldom(0) && often(2) && often(3)) return "UTF-32LE";
  if (seldom(3) && often(0) && often(1)) return "UTF-32BE";
  if (seldom(0) && seldom(2) && often(1) && often(3)) return "UTF-16LE";
  if (seldom(1) && seldom(3) && often(0) && often(2)) return "UTF-16BE";
  return nullptr;
}

// Backspace, white space and escape all turn up in text.
bool is_foreign_to_text(char byte) {
  const auto code = static_cast<std::uint8_t>(byte);
  return code < '\b' || (code > '\r' && code < ' ' && code != 0x1B);
}

}  // namespace

constexpr InputFormat kXmlFormat{
    "", " .xml ",
    [](const Head& head, const ReadOptions&) {
      return opens_with(head.text, {"<?xml", "<mediawiki"});
    },
    [](const Head& head, const ReadOptions&) -> Reader {
      if (head.text.find("<Error><Code>") != std::string_view::npos) {
        throw file_error(head.path, "it is an object store's error message; download it again");
      }
      throw file_error(head.path,
                       "its content or name says that it is XML, which can't be read; extract its "
                       "text, or pass --input-format text to take it with its markup");
    }};

void refuse_container(const std::filesystem::path& path, std::string_view bytes) {
  for (const Container& container : kContainers) {
    if (bytes.substr(std::min(container.offset, bytes.size())).starts_with(container.magic)) {
      throw file_error(path, "it is " + std::string(container.verdict));
    }
  }
}

void refuse_binary(const Head& head, bool named) {
  const std::string_view text = head.text;
  // A tenth of random bytes are such.
  const auto foreign = static_cast<std::size_t>(std::ranges::count_if(text, is_foreign_to_text));
  const bool dense = foreign > 1 && foreign * 32 > text.size();
  if (!dense && (named || text.find('\0') == kNotFound)) return;
  const std::string encoding = wide_encoding(text) != nullptr ? wide_encoding(text) : "";
  throw file_error(head.path, encoding.empty()
                                  ? "it is binary, not text; leave it out of the inputs (or pass "
                                    "--encoding, if it is UTF-16 with no byte order mark)"
                                  : "it is binary, or else " + encoding +
                                        " with no byte order mark; if so, pass --encoding " +
                                        encoding);
}

}  // namespace tokenmill

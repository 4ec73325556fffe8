#include "formats/source.h"

#include <utility>

#include "base/quoting.h"
#include "formats/detect.h"
#include "formats/encoding.h"
#include "formats/line_reader.h"
#include "formats/plain_text.h"
#include "formats/scan.h"
#include "formats/unreadable.h"

namespace tokenmill {

struct Decoding {
  std::string encoding;  // Empty for UTF-8.
  bool has_mark = false;
  Reader reader;
};

namespace {

std::string read_up_to(ByteStream& stream, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(stream.read(bytes));
  return bytes;
}

// Empty for an encoding that needs no converting.
std::string foreign(std::string_view encoding) {
  return std::string(encoding == kUtf8 ? "" : encoding);
}

// Fills in what `input` has yet to say, given its first bytes after decompression.
void recognize(InputFile& input, std::string_view bytes, const std::string& declared,
               const ReadOptions& options) {
  refuse_container(input.path, bytes);
  // A byte order mark is surer than an option that covers every input.
  const std::string_view marked = encoding_by_mark(bytes);
  const std::string encoding = foreign(marked.empty() ? declared : marked);
  std::string converted;
  if (!encoding.empty()) {
    auto stream = decompress(input.codec, std::make_unique<FileStream>(input.path));
    converted = read_up_to(*to_utf8(std::move(stream), encoding), kHeadBytes);
  }
  Head head{.path = input.path, .text = encoding.empty() ? bytes : converted};
  head.whole = head.text.size() < kHeadBytes;
  const bool has_mark = head.text.starts_with(kByteOrderMark);
  if (has_mark) head.text.remove_prefix(kByteOrderMark.size());

  const InputFormat& format = detect_format(head, options);
  // A format with no name is refused whatever its encoding.
  if (foreign(marked).empty() && !format.name.empty()) {
    const bool overruled = !marked.empty() && declared != kUtf8;
    check_encoding(input.path, bytes, head.text, overruled ? "" : declared);
  }
  Reader reader = format.examine(head, options);
  input.format = format.name;
  input.by_lines = reader.by_lines && encoding.empty();
  input.decoding = std::make_shared<Decoding>(
      Decoding{.encoding = encoding, .has_mark = has_mark, .reader = std::move(reader)});
}

}  // namespace

InputFile examine_input(const std::filesystem::path& path, const ReadOptions& options) {
  if (!options.input_format.empty()) format_named(options.input_format);
  check_text_split(options.text_split);
  const std::string declared = options.encoding.empty() ? "" : iconv_name(options.encoding);

  auto stored = std::make_unique<FileStream>(path);
  InputFile input;
  input.path = path;
  input.bytes = stored->file().size();
  input.codec = detect_codec(stored->file());
  const auto stream = decompress(input.codec, std::move(stored));
  const std::string bytes = read_up_to(*stream, kHeadBytes);
  try {
    recognize(input, bytes, declared, options);
  } catch (const Error&) {
    // A damaged block decodes to nonsense before its checksum shows the true cause.
    if (input.codec != Codec::kNone) read_up_to(*stream, std::size_t{2} << 20);
    throw;
  }
  return input;
}

std::unique_ptr<Source> open_source(const InputFile& input, std::uint64_t begin, std::uint64_t end,
                                    const ReadOptions& options) {
  auto stored = std::make_unique<FileStream>(input.path);
  if (stored->file().size() != input.bytes) {
    throw file_error(input.path, "it changed after the run began; run again once it is complete");
  }
  if (input.divisible()) keep_lines_starting_in(*stored, begin, end);
  auto stream = decompress(input.codec, std::move(stored));
  const Decoding& decoding = *input.decoding;
  if (!decoding.encoding.empty()) stream = to_utf8(std::move(stream), decoding.encoding);
  if (decoding.has_mark && begin == 0) read_up_to(*stream, kByteOrderMark.size());
  return decoding.reader.open(std::move(stream), options);
}

}  // namespace tokenmill

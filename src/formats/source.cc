#include "formats/source.h"

#include <utility>

#include "base/quoting.h"
#include "formats/cuts.h"
#include "formats/detect.h"
#include "formats/encoding.h"
#include "formats/host.h"
#include "formats/jsonl.h"
#include "formats/line_reader.h"
#include "formats/plain_text.h"
#include "formats/scan.h"
#include "formats/tables/table_source.h"
#include "formats/unreadable.h"

namespace tokenmill {

struct Decoding {
  Content content = Content::kText;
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

std::unique_ptr<ByteStream> content_of(const InputFile& input, std::shared_ptr<Stored> stored) {
  return decompress(input.codec, std::make_unique<FileStream>(input.path, std::move(stored)));
}

// For a reader that never turns back.
class StreamAsStored final : public Stored {
 public:
  explicit StreamAsStored(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}
  std::size_t read_at(std::uint64_t /*offset*/, std::span<char> out) override {
    return stream_->read(out);
  }

 private:
  std::unique_ptr<ByteStream> stream_;
};

bool can_seek(const InputFile& input) {
  return input.codec == Codec::kNone && input.location->can_seek();
}

std::unique_ptr<TableReader> open_table(const InputFile& input, std::shared_ptr<Stored> stored,
                                        Host& host) {
  if (!can_seek(input)) stored = std::make_shared<StreamAsStored>(content_of(input, stored));
  return host.open_table({.path = input.path,
                          .format = input.format,
                          .access = can_seek(input) ? input.location->access : Access::kOnce,
                          .bytes = input.bytes,
                          .stored = std::move(stored)});
}

// Empty for an encoding that needs no converting.
std::string foreign(std::string_view encoding) {
  return std::string(encoding == kUtf8 ? "" : encoding);
}

std::string declared_encoding(const ReadOptions& options) {
  return options.encoding.empty() ? "" : iconv_name(options.encoding);
}

// Fills in what `input` has yet to say, given its first bytes after decompression.
void recognize(InputFile& input, const std::shared_ptr<Stored>& stored, std::string_view bytes,
               const ReadOptions& options) {
  refuse_container(input.path, bytes);
  Head head{.path = input.path, .text = bytes, .whole = bytes.size() < kHeadBytes};
  const InputFormat* const binary = detect_undecoded(head, options);
  // A byte order mark is surer than an option that covers every input.
  const std::string_view marked = encoding_by_mark(bytes);
  const std::string declared = declared_encoding(options);
  const std::string encoding = binary != nullptr ? "" : foreign(marked.empty() ? declared : marked);
  std::string converted;
  if (!encoding.empty()) {
    converted = read_up_to(*to_utf8(content_of(input, stored), encoding), kHeadBytes);
    head.text = converted;
    head.whole = converted.size() < kHeadBytes;
  }
  const bool has_mark = head.text.starts_with(kByteOrderMark);
  if (has_mark) head.text.remove_prefix(kByteOrderMark.size());

  const InputFormat& format = binary != nullptr ? *binary : detect_format(head, options);
  const bool is_text = format.content == Content::kText;
  // A format with no name is refused whatever its encoding.
  if (is_text && foreign(marked).empty() && !format.name.empty()) {
    const bool overruled = !marked.empty() && declared != kUtf8;
    check_encoding(input.path, bytes, head.text, overruled ? "" : declared);
  }
  Reader reader = format.examine(head, options);
  input.format = format.name;
  input.divisible =
      can_seek(input) && ((reader.by_lines && encoding.empty()) || &format == &kParquetFormat);
  input.decoding = std::make_shared<Decoding>(Decoding{.content = format.content,
                                                       .encoding = is_text ? encoding : "",
                                                       .has_mark = is_text && has_mark,
                                                       .reader = std::move(reader)});
  if (format.content == Content::kTable && can_seek(input)) {
    check_columns(input.path, *open_table(input, stored, *options.host), options);
  }
}

}  // namespace

void check_read_options(const ReadOptions& options) {
  if (!options.input_format.empty()) format_named(options.input_format);
  check_text_split(options.text_split);
  declared_encoding(options);
}

InputFile unexamined_input(Location location) {
  InputFile input;
  input.path = location.path;
  input.bytes = location.stamp.bytes;
  input.read_once = location.access == Access::kOnce;
  input.divisible = location.can_seek();
  input.location = std::make_shared<Location>(std::move(location));
  return input;
}

InputFile examine_input(InputFile input, const std::shared_ptr<Stored>& stored,
                        const ReadOptions& options) {
  input.codec = detect_codec(*stored);
  const auto stream = content_of(input, stored);
  const std::string bytes = read_up_to(*stream, kHeadBytes);
  try {
    recognize(input, stored, bytes, options);
  } catch (const Error&) {
    // A damaged block decodes to nonsense before its checksum shows the true cause.
    if (input.codec != Codec::kNone) read_up_to(*stream, std::size_t{2} << 20);
    throw;
  }
  return input;
}

InputFile given_input(Location location, const ReadOptions& options) {
  const bool is_table = !location.open;
  InputFile input = unexamined_input(std::move(location));
  input.format = is_table ? kArrowFormat.name : kJsonlFormat.name;
  input.decoding = std::make_shared<Decoding>(Decoding{
      .content = is_table ? Content::kTable : Content::kText,
      .encoding = "",
      .reader = {.open = open_jsonl},
  });
  if (is_table) check_columns(input.path, *options.host->open_given_table(), options);
  return input;
}

std::vector<std::uint64_t> cuts_in(const InputFile& input, std::uint64_t size,
                                   const ReadOptions& options) {
  std::vector<std::uint64_t> cuts{0};
  if (!input.divisible || input.bytes <= size) return cuts;
  if (input.decoding->content == Content::kTable) {
    const auto table = open_table(input, input.location->open(), *options.host);
    for (const std::uint64_t start : table->group_starts()) {
      if (start - cuts.back() >= size) cuts.push_back(start);
    }
  } else {
    const std::uint64_t step = even_step(input.bytes, size);
    while (cuts.back() + step < input.bytes) cuts.push_back(cuts.back() + step);
  }
  return cuts;
}

std::unique_ptr<Source> open_source(const InputFile& input, std::uint64_t begin, std::uint64_t end,
                                    const ReadOptions& options) {
  const Decoding& decoding = *input.decoding;
  const Location& location = *input.location;
  if (decoding.content == Content::kTable) {
    auto reader = location.open ? open_table(input, location.open(), *options.host)
                                : options.host->open_given_table();
    return table_source(input.path, std::move(reader), begin, input.divisible ? end : UINT64_MAX,
                        options);
  }
  auto stored = std::make_unique<FileStream>(input.path, location.open());
  if (input.divisible) keep_lines_starting_in(*stored, begin, end, input.bytes);
  auto stream = decompress(input.codec, std::move(stored));
  if (!decoding.encoding.empty()) stream = to_utf8(std::move(stream), decoding.encoding);
  if (decoding.has_mark && begin == 0) read_up_to(*stream, kByteOrderMark.size());
  return decoding.reader.open(std::move(stream), options);
}

}  // namespace tokenmill

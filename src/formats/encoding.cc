#include "formats/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/buffer.h"
#include "base/quoting.h"
#include "base/utf8.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;
using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

constexpr std::size_t kInputBytes = std::size_t{32} << 10;
constexpr char kUndecodable = '\xC0';  // Never valid in UTF-8.

// Null if iconv doesn't know the encoding.
Converter converter_from(const std::string& encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding.c_str());
  return {reinterpret_cast<std::intptr_t>(converter) == -1 ? nullptr : converter, ::iconv_close};
}

std::string without_punctuation(std::string_view encoding) {
  std::string name = lower_case(encoding);
  std::erase_if(name, [](char byte) { return byte == '-' || byte == '_'; });
  return name;
}

std::size_t code_unit_bytes(std::string_view encoding) {
  const std::string name = without_punctuation(encoding);
  if (name.starts_with("utf32") || name.starts_with("ucs4")) return 4;
  return name.starts_with("utf16") || name.starts_with("ucs2") ? 2 : 1;
}

class Utf8Stream final : public ByteStream {
 public:
  Utf8Stream(std::unique_ptr<ByteStream> stream, std::string_view encoding)
      : stream_(std::move(stream)),
        converter_(converter_from(std::string(encoding))),
        unit_(code_unit_bytes(encoding)) {
    if (!converter_) throw Error("iconv can't convert from " + printable(encoding));
  }

  std::size_t read(std::span<char> out) override {
    std::size_t filled = 0;
    while (filled < out.size() && (taken_ < output_.size() || !ended_)) {
      if (taken_ == output_.size()) convert_more();
      const std::size_t count = std::min(out.size() - filled, output_.size() - taken_);
      std::memcpy(out.data() + filled, output_.data() + taken_, count);
      filled += count;
      taken_ += count;
    }
    return filled;
  }

  [[nodiscard]] std::uint64_t position() const override { return stream_->position(); }

 private:
  void convert_more() {
    const std::size_t count = stream_->read({input_.room_for(kInputBytes), kInputBytes});
    ended_ = count < kInputBytes;
    char* in = input_.data();
    std::size_t left = input_.size() + count;
    output_.clear();
    taken_ = 0;
    while (left > 0) {
      const int problem = convert(&in, &left);
      if (problem == EINVAL && !ended_) break;  // The rest of the character is still to come.
      if (problem == 0 || problem == E2BIG) continue;
      output_.push_back(kUndecodable);
      const std::size_t skipped = problem == EINVAL ? left : std::min(unit_, left);
      in += skipped;
      left -= skipped;
    }
    // Some converters hold a letter back, in case an accent follows.
    if (ended_) convert(nullptr, nullptr);
    std::memmove(input_.data(), in, left);
    input_.resize(left);
  }

  // Returns iconv's errno, or 0.
  int convert(char** in, std::size_t* left) {
    std::size_t room = 2 * kInputBytes;
    char* out = output_.room_for(room);
    const bool failed = ::iconv(converter_.get(), in, left, &out, &room) == SIZE_MAX;
    output_.set_end(out);
    return failed ? errno : 0;
  }

  std::unique_ptr<ByteStream> stream_;
  Converter converter_;
  std::size_t unit_;
  Buffer<char> input_;
  Buffer<char> output_;
  std::size_t taken_ = 0;
  bool ended_ = false;
};

// Runs of non-ASCII bytes, by whether they are UTF-8.
struct Runs {
  std::size_t valid = 0;
  std::size_t invalid = 0;
};

Runs count_runs(std::string_view text) {
  // The text may end inside a character.
  for (int i = 0; i < 3 && !text.empty() && utf8::is_continuation(text.back()); ++i) {
    text.remove_suffix(1);
  }
  if (!text.empty()) text.remove_suffix(1);

  Runs runs;
  const auto* at = text.begin();
  while ((at = std::find_if_not(at, text.end(), utf8::is_ascii)) != text.end()) {
    const std::string_view run(at, std::find_if(at, text.end(), utf8::is_ascii));
    at += run.size();
    if (utf8::is_valid(run)) {
      ++runs.valid;
    } else if (run.size() >= 8 && utf8::repaired(run).size() > run.size() * 3 / 2) {
      runs.invalid += 2;  // Invalid throughout, as in a script that has no spaces.
    } else if (static_cast<std::uint8_t>(run[0]) < 0xFE) {  // These two are usually plain junk.
      ++runs.invalid;
    }
  }
  return runs;
}

}  // namespace

std::string iconv_name(std::string_view name) {
  // Python's spellings, such as latin-1 and euc_kr, differ from iconv's only in punctuation.
  std::string bare = without_punctuation(name);
  if (bare == "utf8" || bare == "utf8sig") return std::string(kUtf8);
  // A suffix such as //IGNORE would lose text without a count.
  if (!bare.empty() && name.find('/') == kNotFound) {
    if (converter_from(std::string(name))) return std::string(name);
    if (converter_from(bare)) return bare;
  }
  throw UsageError("--encoding takes a name that `iconv -l` lists, such as WINDOWS-1252, not \"" +
                   printable(name) + '"');
}

std::string_view encoding_by_mark(std::string_view bytes) {
  if (bytes.starts_with(kByteOrderMark)) return kUtf8;
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  return bytes.starts_with("\xFE\xFF") ? "UTF-16BE" : "";
}

std::unique_ptr<ByteStream> to_utf8(std::unique_ptr<ByteStream> stream, std::string_view encoding) {
  return std::make_unique<Utf8Stream>(std::move(stream), encoding);
}

void check_encoding(const std::filesystem::path& path, std::string_view stored,
                    std::string_view text, std::string_view declared) {
  if (declared == kUtf8) return;
  // Damage hits UTF-8 here and there; in another encoding, most runs are invalid.
  const Runs decoded = utf8::is_valid(text) ? Runs{} : count_runs(text);
  if (decoded.invalid >= 2 && decoded.invalid > decoded.valid) {
    throw file_error(path,
                     declared.empty()
                         ? "it is in another encoding than UTF-8; name it, as in --encoding "
                           "WINDOWS-1252, or pass --encoding UTF-8 to repair it with U+FFFD"
                         : "it isn't in " + std::string(declared) + "; pass the right --encoding");
  }
  if (declared.empty()) return;
  // One-byte encodings accept anything, and would turn UTF-8 into nonsense without a sign.
  const Runs undecoded = count_runs(stored);
  const bool narrow = code_unit_bytes(declared) == 1;
  if (narrow && undecoded.valid >= 2 && undecoded.invalid == 0) {
    throw file_error(
        path, "it is in UTF-8, not " + std::string(declared) + "; prepare it without --encoding");
  }
  // Line ends and spaces have a zero byte in UTF-16 and UTF-32.
  if (!narrow && stored.find('\0') == kNotFound && stored.find('\n') != kNotFound &&
      undecoded.invalid == 0) {
    throw file_error(path, "it isn't in " + std::string(declared) + "; pass the right --encoding");
  }
}

}  // namespace tokenmill

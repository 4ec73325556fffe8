#include "base/json_writer.h"

#include <array>
#include <charconv>
#include <utility>

#include "base/quoting.h"

namespace tokenmill {

void JsonWriter::text(std::string_view key, std::string_view value) {
  put(key, json_quoted(value));
}

void JsonWriter::number(std::string_view key, std::uint64_t value) {
  put(key, std::to_string(value));
}

void JsonWriter::decimal(std::string_view key, double value) {
  std::array<char, 32> digits{};
  const auto result = std::to_chars(digits.data(), digits.data() + digits.size(), value,
                                    std::chars_format::general, 6);
  put(key, {digits.data(), result.ptr});
}

void JsonWriter::exact(std::string_view key, double value) {
  std::array<char, 32> digits{};
  put(key, {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr});
}

void JsonWriter::begin_object(std::string_view key) {
  put(key, "");
  open('{', '}');
}

void JsonWriter::begin_array(std::string_view key) {
  put(key, "");
  open('[', ']');
}

void JsonWriter::end() {
  const char closer = closers_.back();
  closers_.pop_back();
  if (!std::exchange(first_, false)) new_line();
  out_ += closer;
}

std::string JsonWriter::finish() {
  end();
  return std::move(out_) + '\n';
}

void JsonWriter::put(std::string_view key, std::string_view json) {
  if (!std::exchange(first_, false)) out_ += ',';
  new_line();
  if (closers_.back() == '}') out_ += json_quoted(key) + ": ";
  out_ += json;
}

void JsonWriter::open(char opener, char closer) {
  out_ += opener;
  closers_ += closer;
  first_ = true;
}

void JsonWriter::new_line() {
  out_ += '\n';
  out_.append(2 * closers_.size(), ' ');
}

}  // namespace tokenmill

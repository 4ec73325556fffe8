#include "formats/shards/arrow_scalar.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>
#include <string>
#include <utility>

#include "base/batch.h"
#include "base/bytes.h"
#include "base/quoting.h"
#include "base/utf8.h"
#include "formats/json_string.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

using Kind = ArrowType::Kind;
namespace chrono = std::chrono;

template <typename T>
void spell_number(T number, Buffer<char>& json) {
  constexpr std::size_t kLongest = 32;
  char* const at = json.room_for(kLongest);
  json.set_end(std::to_chars(at, at + kLongest, number).ptr);
}

template <typename T>
bool parse_number(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

std::int64_t signed_value(std::string_view stored) {
  const std::size_t spare_bits = 64 - (8 * stored.size());
  return static_cast<std::int64_t>(unsigned_value(stored) << spare_bits) >> spare_bits;
}

// Keeps the low bytes. Spelling them again shows whether they are all of it.
template <typename T>
void store_integer(std::string_view json, std::size_t width, Buffer<char>& stored) {
  T number = 0;
  parse_number(json, number);
  stored.append(bytes_of(&number).substr(0, width));
}

// Floats

constexpr std::uint16_t kHalfInfinity = 0x7C00;

float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -size : size;
}

// The first that is no smaller. Halves are in the order of their bits.
std::uint16_t to_half(float value) {
  if (std::isnan(value)) return kHalfInfinity | 0x200;
  std::uint16_t low = 0;
  for (std::uint16_t high = kHalfInfinity; low < high;) {
    const std::uint16_t middle = (low + high) / 2;
    from_half(middle) < std::fabs(value) ? low = middle + 1 : high = middle;
  }
  return std::signbit(value) ? low | 0x8000 : low;
}

template <typename T>
void spell_float(T value, Buffer<char>& json) {
  const std::size_t begin = json.size();
  if (std::isnan(value)) {
    json.append(std::string_view("NaN"));
  } else if (std::isinf(value)) {
    json.append(std::string_view(value < 0 ? "-Infinity" : "Infinity"));
  } else {
    spell_number(value, json);
    const bool looks_whole = as_text(json).find_first_of(".e", begin) == kNotFound;
    if (looks_whole) json.append(std::string_view(".0"));
  }
}

bool parse_float(const ArrowType& type, std::string_view json, Buffer<char>& stored) {
  double wide = 0;
  if (!parse_number(json, wide)) return false;
  if (json.find_first_of(".eEIN") == kNotFound && std::fabs(wide) >= 0x1p53) return false;
  if (type.width == 8) {
    stored.append(bytes_of(&wide));
    return true;
  }
  float narrow = 0;
  if (!parse_number(json, narrow)) return false;
  const std::uint16_t half = type.width == 2 ? to_half(narrow) : 0;
  const std::string_view bytes = type.width == 2 ? bytes_of(&half) : bytes_of(&narrow);
  stored.append(bytes);
  thread_local Buffer<char> again;
  again.clear();
  spell_scalar(type, bytes, again);
  double back = 0;
  return parse_number(as_text(again), back) && (back == wide || std::isnan(wide));
}

// Decimals: two's complement integers of up to 32 bytes, worked on a byte at a time.

void negate(std::string& number) {
  unsigned carry = 1;
  for (char& byte : number) {
    carry += static_cast<std::uint8_t>(~byte);
    byte = static_cast<char>(carry);
    carry >>= 8;
  }
}

void spell_decimal(std::string number, int scale, Buffer<char>& json) {
  if ((number.back() & 0x80) != 0) {
    json.push_back('-');
    negate(number);
  }
  std::string digits;
  while (number.find_first_not_of('\0') != kNotFound ||
         std::cmp_less_equal(digits.size(), std::max(scale, 0))) {
    unsigned rest = 0;
    for (std::size_t i = number.size(); i-- > 0; rest %= 10) {
      rest = rest << 8 | static_cast<std::uint8_t>(number[i]);
      number[i] = static_cast<char>(rest / 10);
    }
    digits += static_cast<char>('0' + rest);
  }
  if (scale > 0) digits.insert(digits.begin() + scale, '.');
  std::ranges::reverse(digits);
  json.append(scale < 0 ? digits + 'e' + std::to_string(-scale) : digits);
}

void store_decimal(std::string_view json, std::size_t width, Buffer<char>& stored) {
  std::string number(width, '\0');
  for (const char digit : json.substr(0, json.find('e'))) {
    if (digit < '0' || digit > '9') continue;
    unsigned carry = digit - '0';
    for (char& byte : number) {
      carry += 10 * static_cast<std::uint8_t>(byte);
      byte = static_cast<char>(carry);
      carry >>= 8;
    }
  }
  if (json.starts_with('-')) negate(number);
  stored.append(number);
}

// Dates and timestamps: ISO 8601, or the stored number where that can't say them.

std::int64_t ticks_a_second(const ArrowType& type) {
  std::int64_t ticks = 1;
  for (int i = 0; i < type.scale; ++i) ticks *= 10;
  return ticks;
}

std::int64_t ticks_a_day(const ArrowType& type) {
  if (type.kind == Kind::kDate) return type.width == 4 ? 1 : 86'400'000;
  return 86'400 * ticks_a_second(type);
}

void spell_time(const ArrowType& type, std::int64_t value, Buffer<char>& json) {
  constexpr std::int64_t kFirstDay = -719'162;  // 0001-01-01
  constexpr std::int64_t kLastDay = 2'932'896;  // 9999-12-31
  const std::int64_t per_day = ticks_a_day(type);
  const std::int64_t ticks = ((value % per_day) + per_day) % per_day;
  const std::int64_t days = (value / per_day) - (value % per_day < 0 ? 1 : 0);
  if (days < kFirstDay || days > kLastDay || (type.kind == Kind::kDate && ticks != 0)) {
    spell_number(value, json);
    return;
  }
  const auto put = [&json](char lead, std::int64_t number, int digits) {
    json.push_back(lead);
    char* const at = json.room_for(digits);
    for (int i = digits; i-- > 0; number /= 10) at[i] = static_cast<char>('0' + (number % 10));
    json.set_end(at + digits);
  };
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days))};
  put('"', static_cast<int>(date.year()), 4);
  put('-', static_cast<unsigned>(date.month()), 2);
  put('-', static_cast<unsigned>(date.day()), 2);
  if (type.kind == Kind::kTimestamp) {
    const std::int64_t seconds = ticks / ticks_a_second(type);
    put('T', seconds / 3600, 2);
    put(':', seconds / 60 % 60, 2);
    put(':', seconds % 60, 2);
    if (type.scale > 0) put('.', ticks % ticks_a_second(type), type.scale);
    if (!type.format.ends_with(':')) json.push_back('Z');  // With any zone, it counts from UTC.
  }
  json.push_back('"');
}

void store_time(const ArrowType& type, std::string_view json, Buffer<char>& stored) {
  if (!json.starts_with('"')) {
    store_integer<std::int64_t>(json, type.width, stored);
    return;
  }
  const auto part = [json](std::size_t at, std::size_t digits) {
    unsigned number = 0;
    if (at < json.size()) parse_number(json.substr(at, digits), number);
    return number;
  };
  const chrono::sys_days day{chrono::year(static_cast<int>(part(1, 4))) /
                             chrono::month(part(6, 2)) / chrono::day(part(9, 2))};
  const std::uint64_t seconds = (part(12, 2) * 3600) + (part(15, 2) * 60) + part(18, 2);
  // Unsigned, since the ends of the range wrap on the way.
  const std::uint64_t value =
      (static_cast<std::uint64_t>(day.time_since_epoch().count()) * ticks_a_day(type)) +
      (seconds * ticks_a_second(type)) + part(21, type.scale);
  stored.append(bytes_of(&value).substr(0, type.width));
}

void store_base64(std::string_view json, Buffer<char>& stored) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  unsigned bits = 0;
  unsigned count = 0;
  for (const char digit : json) {
    const std::size_t value = kDigits.find(digit);
    if (value == kNotFound) continue;
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) stored.push_back(static_cast<char>(bits >> (count -= 8)));
  }
}

void spell_string(std::string_view text, Buffer<char>& json) {
  append_json_string(utf8::is_valid(text) ? text : std::string_view(utf8::repaired(text)), json);
}

}  // namespace

std::uint64_t unsigned_value(std::string_view stored) {
  std::uint64_t value = 0;
  std::memcpy(&value, stored.data(), stored.size());
  return value;
}

void spell_scalar(const ArrowType& type, std::string_view stored, Buffer<char>& json) {
  switch (type.kind) {
    case Kind::kBoolean:
      json.append(std::string_view(stored[0] != 0 ? "true" : "false"));
      break;
    case Kind::kSigned:
      spell_number(signed_value(stored), json);
      break;
    case Kind::kUnsigned:
      spell_number(unsigned_value(stored), json);
      break;
    case Kind::kFloat:
      if (type.width == 8) spell_float(number_at<double>(stored, 0), json);
      if (type.width == 4) spell_float(number_at<float>(stored, 0), json);
      if (type.width == 2) spell_float(from_half(number_at<std::uint16_t>(stored, 0)), json);
      break;
    case Kind::kDecimal:
      spell_decimal(std::string(stored), type.scale, json);
      break;
    case Kind::kDate:
    case Kind::kTimestamp:
      spell_time(type, signed_value(stored), json);
      break;
    case Kind::kFixedBinary:
    case Kind::kBinary:
      append_json_string(base64(stored), json);
      break;
    case Kind::kJson:
    case Kind::kOverflow:
      is_json(stored) ? json.append(stored) : spell_string(stored, json);
      break;
    default:
      spell_string(stored, json);
  }
}

bool parse_scalar(const ArrowType& type, std::string_view json, Buffer<char>& stored) {
  const std::size_t begin = stored.size();
  switch (type.kind) {
    case Kind::kString:
      return json.starts_with('"') && append_decoded(json, stored);
    case Kind::kJson:
    case Kind::kOverflow:
      stored.append(json);
      return true;
    case Kind::kFloat:
      return parse_float(type, json, stored);
    case Kind::kBoolean:
      stored.push_back(json == "true" ? 1 : 0);
      break;
    case Kind::kSigned:
      store_integer<std::int64_t>(json, type.width, stored);
      break;
    case Kind::kUnsigned:
      store_integer<std::uint64_t>(json, type.width, stored);
      break;
    case Kind::kDecimal:
      store_decimal(json, type.width, stored);
      break;
    case Kind::kDate:
    case Kind::kTimestamp:
      store_time(type, json, stored);
      break;
    case Kind::kFixedBinary:
    case Kind::kBinary:
      store_base64(json, stored);
      if (type.kind == Kind::kFixedBinary && stored.size() - begin != type.width) return false;
      break;
    default:
      return false;
  }
  // Those parsers take anything. The value is held only if it reads back the same.
  thread_local Buffer<char> again;
  again.clear();
  spell_scalar(type, as_text(stored).substr(begin), again);
  return as_text(again) == json;
}

}  // namespace tokenmill

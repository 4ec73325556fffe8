#include "tokenizer/words/unigram_scores.h"

#include <simdjson.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "tokenmill/tokenizer.h"

namespace tokenmill {
namespace {

// Within this, no sum of scores overflows.
constexpr int kMaxExponent = 200;

double power_of_ten(int exponent) {
  static const auto powers = [] {
    std::array<double, kMaxExponent + 1> table{};
    for (int i = 0; i <= kMaxExponent; ++i) {
      table[i] = std::strtod(("1e" + std::to_string(i)).c_str(), nullptr);
    }
    return table;
  }();
  return powers[exponent];
}

[[noreturn]] void refuse_score() { throw UnsupportedTokenizer("a score out of all proportion"); }

// Takes digits off `text` and appends them to `number` for as long as they fit; returns how many.
std::int64_t take_digits(std::string_view& text, std::uint64_t& number) {
  std::int64_t taken = 0;
  for (; !text.empty() && text[0] >= '0' && text[0] <= '9'; ++taken, text.remove_prefix(1)) {
    const std::uint64_t digit = text[0] - '0';
    if (number > (UINT64_MAX - digit) / 10) break;
    number = (number * 10) + digit;
  }
  return taken;
}

// The digits that fit 64 bits are rounded to a double, which is then scaled by a power of ten.
double score_of(std::string_view text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  std::uint64_t digits = 0;
  if (const std::int64_t whole = take_digits(text, digits); whole == 0 || whole > 18)
    refuse_score();
  std::int64_t exponent = 0;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    exponent = -take_digits(text, digits);
  }
  if (const std::size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    text.remove_prefix(text.substr(e + 1).starts_with('+') ? e + 2 : e + 1);
    int stated = 0;
    if (std::from_chars(text.begin(), text.end(), stated).ec != std::errc()) refuse_score();
    exponent += stated;
  }
  if (std::abs(exponent) > kMaxExponent) refuse_score();
  const auto rounded = static_cast<double>(digits);
  const double scale = power_of_ten(static_cast<int>(std::abs(exponent)));
  const double size = exponent < 0 ? rounded / scale : rounded * scale;
  return negative ? -size : size;
}

}  // namespace

// The DOM keeps no number's spelling, hence a second parse.
std::vector<double> read_unigram_scores(const SharedText& json) {
  const std::string_view text = json.view();
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document =
      parser.iterate(text.data(), text.size(), text.size() + SharedText::kPadding);
  std::vector<double> scores;
  for (auto row : document["model"]["vocab"].get_array()) {
    scores.push_back(score_of(row.get_array().at(1).raw_json_token()));
  }
  return scores;
}

}  // namespace tokenmill

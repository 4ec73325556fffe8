#include "stages/classifier/condition.h"

#include <charconv>
#include <filesystem>

#include "base/names.h"
#include "base/quoting.h"

namespace tokenmill {
namespace {

constexpr std::size_t kNone = std::string::npos;

// A path and a label may both hold a colon.
std::size_t end_of_model(const std::string& subject) {
  for (std::size_t at = subject.find(':'); at != kNone; at = subject.find(':', at + 1)) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(subject.substr(0, at), ignored)) return at;
  }
  return subject.rfind(':');
}

}  // namespace

ScoreCondition ScoreCondition::parse(const std::string& given) {
  const auto wrong = [&given](const std::string& expected) {
    return UsageError("--classifier takes " + expected + ", not \"" + printable(given) + '"');
  };
  const std::string form =
      "MODEL:LABEL>SCORE with >, >=, < or <=, such as 'lid.176.bin:en>0.65' (quoted, in a shell)";
  const std::size_t sign = given.find_last_of("<>");
  const std::size_t colon = end_of_model(given.substr(0, sign));
  if (sign == kNone || colon == kNone || colon == 0) throw wrong(form);

  ScoreCondition condition;
  condition.model = given.substr(0, colon);
  condition.labels = comma_parts(given.substr(colon + 1, sign - colon - 1));
  condition.test = given.substr(colon + 1);
  condition.above = given[sign] == '>';
  condition.or_equal = given[sign + 1] == '=';
  if (condition.labels.empty()) throw wrong(form);

  std::string_view number = std::string_view(given).substr(sign + (condition.or_equal ? 2 : 1));
  while (number.starts_with(' ')) number.remove_prefix(1);
  const char* const end = number.data() + number.size();
  const auto result = std::from_chars(number.data(), end, condition.threshold);
  const bool in_range = condition.threshold >= 0 && condition.threshold <= 1;
  if (result.ec != std::errc() || result.ptr != end || !in_range) {
    throw wrong("a score from 0 to 1");
  }
  return condition;
}

}  // namespace tokenmill

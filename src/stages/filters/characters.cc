#include "stages/filters/characters.h"

#include <string_view>

#include "stages/words/unicode_data.h"

namespace tokenmill::filters {
namespace {

// Unicode 15's Sentence_Terminal, and the stops of Khmer.
constexpr CodeRanges kTerminators = {
    {0x21, 0x21},       {0x2E, 0x2E},       {0x3F, 0x3F},       {0x589, 0x589},
    {0x61D, 0x61F},     {0x6D4, 0x6D4},     {0x700, 0x702},     {0x7F9, 0x7F9},
    {0x837, 0x837},     {0x839, 0x839},     {0x83D, 0x83E},     {0x964, 0x965},
    {0x104A, 0x104B},   {0x1362, 0x1362},   {0x1367, 0x1368},   {0x166E, 0x166E},
    {0x1735, 0x1736},   {0x17D4, 0x17D6},   {0x17D9, 0x17DA},   {0x1803, 0x1803},
    {0x1809, 0x1809},   {0x1944, 0x1945},   {0x1AA8, 0x1AAB},   {0x1B5A, 0x1B5B},
    {0x1B5E, 0x1B5F},   {0x1B7D, 0x1B7E},   {0x1C3B, 0x1C3C},   {0x1C7E, 0x1C7F},
    {0x203C, 0x203D},   {0x2047, 0x2049},   {0x2E2E, 0x2E2E},   {0x2E3C, 0x2E3C},
    {0x2E53, 0x2E54},   {0x3002, 0x3002},   {0xA4FF, 0xA4FF},   {0xA60E, 0xA60F},
    {0xA6F3, 0xA6F3},   {0xA6F7, 0xA6F7},   {0xA876, 0xA877},   {0xA8CE, 0xA8CF},
    {0xA92F, 0xA92F},   {0xA9C8, 0xA9C9},   {0xAA5D, 0xAA5F},   {0xAAF0, 0xAAF1},
    {0xABEB, 0xABEB},   {0xFE52, 0xFE52},   {0xFE56, 0xFE57},   {0xFF01, 0xFF01},
    {0xFF0E, 0xFF0E},   {0xFF1F, 0xFF1F},   {0xFF61, 0xFF61},   {0x10A56, 0x10A57},
    {0x10F55, 0x10F59}, {0x10F86, 0x10F89}, {0x11047, 0x11048}, {0x110BE, 0x110C1},
    {0x11141, 0x11143}, {0x111C5, 0x111C6}, {0x111CD, 0x111CD}, {0x111DE, 0x111DF},
    {0x11238, 0x11239}, {0x1123B, 0x1123C}, {0x112A9, 0x112A9}, {0x1144B, 0x1144C},
    {0x115C2, 0x115C3}, {0x115C9, 0x115D7}, {0x11641, 0x11642}, {0x1173C, 0x1173E},
    {0x11944, 0x11944}, {0x11946, 0x11946}, {0x11A42, 0x11A43}, {0x11A9B, 0x11A9C},
    {0x11C41, 0x11C42}, {0x11EF7, 0x11EF8}, {0x11F43, 0x11F44}, {0x16A6E, 0x16A6F},
    {0x16AF5, 0x16AF5}, {0x16B37, 0x16B38}, {0x16B44, 0x16B44}, {0x16E98, 0x16E98},
    {0x1BC9F, 0x1BC9F}, {0x1DA88, 0x1DA88},
};
constexpr CodeRanges kHanKanaBlocks = {
    {0x3005, 0x3007}, {0x3040, 0x30FF}, {0x31F0, 0x31FF},   {0x3400, 0x9FFF},
    {0xF900, 0xFAFF}, {0xFF66, 0xFF9F}, {0x20000, 0x3FFFF},
};
constexpr CodeRanges kThaiLikeBlocks = {
    {0xE00, 0x109F},
    {0x1780, 0x17FF},
};

unsigned of_script(char32_t code) {
  if (is_in(code, kHanKanaBlocks)) return kHanKana;
  return is_in(code, kThaiLikeBlocks) ? kThaiLike : 0;
}

}  // namespace

const Traits& Traits::table() {
  static const Traits traits;
  return traits;
}

Traits::Traits() {
  for (char32_t code = 0; code < common_.size(); ++code) common_[code] = worked_out(code);
  const auto give = [this](unsigned traits, std::u32string_view codes) {
    for (const char32_t code : codes) common_[code] |= traits;
  };
  give(kSpace | kLineBreak, U"\n\v\f\r\x1C\x1D\x1E\x85\u2028\u2029");
  give(kSpace, U"\t\x1F");
  for (char32_t code = 0; code < 0xA0; ++code) {
    if ((common_[code] & (kLetter | kDigit | kSpace)) == 0) common_[code] |= kNoWord;
  }
  // As in datatrove, which has the digit １ among them and lacks ‘.
  give(kNoWord, U"«´»–—’“”„…∶━►、〈〉《》「」【】％（），１：；～");
  give(kQuote | kDetached, U"\"',`´«»‘’‚“”„⟦⟧\u2329\u232A〈〉《》「」『』【】〔〕（）");
  give(kDetached, U"!#&()*:;<>?[]_{}¡·¿،؛؟٪۔।…、。！，：；？～");
}

unsigned Traits::worked_out(char32_t code) {
  const unsigned stop = is_in(code, kTerminators) ? kTerminator | kNoWord : 0;
  switch (utf8proc_category(static_cast<utf8proc_int32_t>(code))) {
    case UTF8PROC_CATEGORY_LL:
      return kLetter | kLower;
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LT:
      return kLetter | kUpper;
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
      return kLetter | kLower | kUpper | of_script(code);
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ME:
      // In the scripts from Hebrew to Khmer, marks are vowels.
      return kMark | of_script(code) | (code >= 0x590 && code < 0x1800 ? kLower | kUpper : 0);
    case UTF8PROC_CATEGORY_ND:
      return kDigit;
    case UTF8PROC_CATEGORY_PC:
    case UTF8PROC_CATEGORY_PD:
    case UTF8PROC_CATEGORY_PS:
    case UTF8PROC_CATEGORY_PE:
    case UTF8PROC_CATEGORY_PI:
    case UTF8PROC_CATEGORY_PF:
    case UTF8PROC_CATEGORY_PO:
      return kPunctuation | stop;
    case UTF8PROC_CATEGORY_SC:
      return code == U'¢' || code == U'¤' || code > 0xFF00 ? 0 : kCurrency;
    case UTF8PROC_CATEGORY_SO:
      return kPictograph;
    case UTF8PROC_CATEGORY_ZS:
      return kSpace;
    default:
      return stop;
  }
}

}  // namespace tokenmill::filters

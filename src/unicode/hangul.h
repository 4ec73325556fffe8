#pragma once

// A Hangul syllable is a lead, a vowel and perhaps a trail, and is numbered by them.
namespace tokenmill::unicode {

inline constexpr char32_t kSyllables = 0xAC00;
inline constexpr char32_t kLeads = 0x1100;
inline constexpr char32_t kVowels = 0x1161;
inline constexpr char32_t kTrails = 0x11A7;  // The first one stands for "none".
inline constexpr char32_t kLeadCount = 19;
inline constexpr char32_t kVowelCount = 21;
inline constexpr char32_t kTrailCount = 28;
inline constexpr char32_t kSyllableCount = kLeadCount * kVowelCount * kTrailCount;

constexpr bool is_syllable(char32_t code) { return code - kSyllables < kSyllableCount; }

}  // namespace tokenmill::unicode

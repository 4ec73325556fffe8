#pragma once

#include <string>
#include <string_view>

// tokenizer.json spells each byte as one printable character: a blank as Ġ, say.
namespace tokenmill::byte_alphabet {

std::string spell(std::string_view bytes);

// Writes the bytes that valid UTF-8 stands for, which are no more than it has, and returns their
// end. Returns null if it has a character from outside the alphabet.
char* write_bytes(std::string_view spelling, char* out);
// The same. On failure it appends nothing, and returns false.
bool append_bytes(std::string_view spelling, std::string& out);

}  // namespace tokenmill::byte_alphabet

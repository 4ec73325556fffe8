#pragma once

#include <string>
#include <string_view>

// tokenizer.json spells each byte as one printable character: a blank as Ġ, say.
namespace tokenmill::byte_alphabet {

std::string spell(std::string_view bytes);

// Appends the bytes that valid UTF-8 stands for. If it has a character from outside the alphabet,
// appends nothing and returns false.
bool append_bytes(std::string_view spelling, std::string& out);

}  // namespace tokenmill::byte_alphabet

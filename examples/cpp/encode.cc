// Prints the ids of a text, and then the text that they decode to.

#include <tokenmill/tokenizer.h>

#include <exception>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: encode TOKENIZER TEXT\n";
    return 2;
  }
  try {
    const auto tokenizer = tokenmill::Tokenizer::load(argv[1]);
    const auto ids = tokenizer.encode(argv[2]);
    const char* separator = "";
    for (const tokenmill::TokenId id : ids) {
      std::cout << separator << id;
      separator = " ";
    }
    std::cout << '\n' << tokenizer.decode(ids) << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

#include "check_reading.h"

void tokenmill::fuzz(std::string_view input) {
  ReadOptions options;
  for (const char* format : {"", "jsonl", "json", "warc"}) {
    options.input_format = format;
    check_reading(input, options);
  }
  options.input_format = "text";
  for (const char* split : {"line", "paragraph", "--\\n-"}) {
    options.text_split = split;
    check_reading(input, options);
  }
}

#include "check_reading.h"

void tokenmill::fuzz(std::string_view input) {
  ReadOptions options;
  for (const char* format : {"csv", "tsv-unquoted"}) {
    options.input_format = format;
    check_reading(input, options);
  }
}

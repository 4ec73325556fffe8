#pragma once

#include "formats/input_format.h"

namespace tokenmill {

// WARC, and Common Crawl's WET, whose records hold text already. A record is a "line".
extern const InputFormat kWarcFormat;

}  // namespace tokenmill

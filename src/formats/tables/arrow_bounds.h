#pragma once

#include <cstdint>

#include "tokenmill/error.h"

namespace tokenmill {

// An input's arrays are known to hold their length and their last offset, and nothing more.
inline void require_within(std::int64_t begin, std::int64_t end, std::int64_t size) {
  if (begin < 0 || begin > end || end > size) {
    throw Error("a value lies outside its column, so it is corrupt; download or copy it again");
  }
}

}  // namespace tokenmill

#pragma once

#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace tokenmill {

// XXH3-64, in the 16 hex digits that `xxhsum -H3` prints.
class Checksum {
 public:
  Checksum();
  void add(std::string_view bytes);
  [[nodiscard]] std::string hex() const;

  static std::string of(std::string_view bytes);

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace tokenmill

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

// The members of a sound JSON object, for finding several at the cost of one pass.
class Fields {
 public:
  struct Member {
    std::string name;
    std::string_view value;
  };

  Fields() = default;
  explicit Fields(std::string_view object) { read(object); }
  void read(std::string_view object);

  // As find_field() gives it: as spelled, or empty if there is none.
  [[nodiscard]] std::string_view spelled(std::string_view path) const;
  // The same, but empty for a null too.
  [[nodiscard]] std::string_view operator[](std::string_view path) const;
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

 private:
  std::string_view object_;
  std::vector<Member> members_;
};

}  // namespace tokenmill

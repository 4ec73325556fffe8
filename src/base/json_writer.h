#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tokenmill {

// Builds one indented JSON object. Inside an array, pass an empty key.
class JsonWriter {
 public:
  JsonWriter() { open('{', '}'); }

  void text(std::string_view key, std::string_view value);
  void number(std::string_view key, std::uint64_t value);
  void decimal(std::string_view key, double value);  // Rounded, as suits a measurement.
  void exact(std::string_view key, double value);
  void boolean(std::string_view key, bool value) { put(key, value ? "true" : "false"); }
  void null(std::string_view key) { put(key, "null"); }

  void begin_object(std::string_view key = {});
  void begin_array(std::string_view key);
  void end();

  std::string finish();

 private:
  void put(std::string_view key, std::string_view json);
  void open(char opener, char closer);
  void new_line();

  std::string out_;
  std::string closers_;
  bool first_ = true;
};

}  // namespace tokenmill

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "chat/message_reader.h"
#include "chat/schema.h"

namespace tokenmill {

// Makes conversations of the records of one schema. Throws as MessageReader does.
class RecordReader {
 public:
  RecordReader(const Schema& schema, const ChatReading& reading)
      : schema_(&schema), reading_(&reading), values_(reading) {}

  // `record` is a sound JSON object. The result lasts until the next call, if the record does.
  // A table gives each object the members that any row has there, so its nulls are left out.
  const Conversation& read(std::string_view record, bool from_table = false);
  // Whether the last record had a lone surrogate.
  [[nodiscard]] bool repaired() const { return values_.repaired(); }

 private:
  void read_messages();
  void read_transcript();
  void read_exchange();
  void read_pair();
  std::vector<Message> read_answer(const std::string& field);
  std::vector<Message> read_prompt();
  void add_history(std::vector<Message>& messages);
  void add_system();
  void add_tools();
  void check_json(std::string_view& json, bool from_table);
  [[nodiscard]] bool holds_turns(std::string_view value) const;
  [[nodiscard]] std::string_view required(const std::string& field) const;

  const Schema* schema_;
  const ChatReading* reading_;
  MessageReader values_;
  Fields record_;
  Conversation conversation_;
};

}  // namespace tokenmill

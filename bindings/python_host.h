#pragma once

#include <nanobind/nanobind.h>

#include "formats/host.h"

namespace tokenmill {

// A tokenmill._inputs.Readers, which must outlive it. Takes the GIL as it needs it.
class PythonHost final : public Host {
 public:
  explicit PythonHost(nanobind::handle readers) : readers_(readers) {}

  // Ends the waits of all threads.
  void stop() noexcept;

  void check_stop() override;
  std::optional<Location> given_input() override;
  std::vector<std::string> sample_given(const std::vector<std::string>& fields,
                                        std::size_t count) override;
  void narrow_given(const std::vector<std::string>& fields) override;
  std::unique_ptr<TableReader> open_given_table() override;
  std::vector<RemoteFile> list(const std::string& url) override;
  std::unique_ptr<TableReader> open_table(const TableFile& file) override;
  void require(const std::filesystem::path& path, std::string_view kind) override;
  Page extract(const std::filesystem::path& path, std::string_view kind, std::string_view content,
               std::string_view encoding) override;
  std::string libraries() override;

 private:
  nanobind::handle readers_;
};

}  // namespace tokenmill

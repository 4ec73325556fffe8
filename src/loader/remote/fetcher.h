#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill::loader {

// Downloads through a child process, so that the S3 client never holds the training loop's GIL, and
// has no threads for a fork to cut off. The child starts when first needed, and ends with this, or
// when its socket closes. python/tokenmill/_s3_fetch.py is the child, and has the protocol.
class Fetcher {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Fetcher(std::vector<std::string> command) : command_(std::move(command)) {}
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  ~Fetcher() { stop(); }

  // Gives the object's size to `check_size`, and then up to `most` of its first bytes to `sink`.
  // Throws Error, naming the URL, or what those two or Waiting::poll() throw.
  void fetch(const std::string& url, std::uint64_t most,
             const std::function<void(std::uint64_t)>& check_size, const Sink& sink);

 private:
  void start(const std::string& url);
  void stop();
  [[nodiscard]] bool ask(const std::string& url, std::uint64_t most) const;
  void receive(const std::string& url, std::span<char> out) const;
  [[nodiscard]] std::uint64_t receive_count(const std::string& url) const;

  std::vector<std::string> command_;
  pid_t child_ = 0;
  int socket_ = -1;
};

}  // namespace tokenmill::loader

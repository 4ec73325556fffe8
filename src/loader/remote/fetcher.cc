#include "loader/remote/fetcher.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/bytes.h"
#include "base/quoting.h"
#include "loader/remote/waiting.h"

namespace tokenmill::loader {
namespace {

constexpr std::uint64_t kChunkBytes = std::uint64_t{1} << 20;

// A failure that the child reported, and is ready to go on from.
struct Refused : Error {
  explicit Refused(const Error& error) : Error(error) {}
};

}  // namespace

void Fetcher::fetch(const std::string& url, std::uint64_t most,
                    const std::function<void(std::uint64_t)>& check_size, const Sink& sink) {
  try {
    // It may have been killed while it was idle.
    if (child_ == 0 || !ask(url, most)) {
      stop();
      start(url);
      std::ignore = ask(url, most);  // If that fails, so does receiving.
    }
    const std::uint64_t size = receive_count(url);
    check_size(size);
    std::string chunk;
    for (std::uint64_t left = std::min(size, most); left != 0;) {
      for (std::uint64_t part = std::min(receive_count(url), left); part != 0;) {
        chunk.resize(std::min(part, kChunkBytes));
        receive(url, chunk);
        sink(chunk);
        part -= chunk.size();
        left -= chunk.size();
      }
    }
  } catch (const Refused&) {
    throw;
  } catch (...) {
    stop();
    throw;
  }
}

void Fetcher::start(const std::string& url) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_failure(url, "start the process that fetches it");
  }
  std::vector<char*> arguments;
  arguments.reserve(command_.size() + 1);
  for (std::string& argument : command_) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  // A session of its own keeps Ctrl-C from it, which the training program may mean to survive.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int code =
      ::posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  socket_ = ends[0];
  if (code != 0) throw system_failure(url, "start " + command_[0] + " to fetch it", code);
  child_ = child;
}

void Fetcher::stop() {
  // If the program has reaped it, its id may be another process's by now.
  if (child_ != 0 && ::waitpid(child_, nullptr, WNOHANG) == 0) {
    ::kill(child_, SIGKILL);
    while (::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  if (socket_ >= 0) ::close(socket_);
  child_ = 0;
  socket_ = -1;
}

bool Fetcher::ask(const std::string& url, std::uint64_t most) const {
  const std::array<std::uint64_t, 2> counts{most, url.size()};
  const std::string request = std::string(bytes_of(counts.data(), counts.size())) + url;
  for (std::string_view rest = request; !rest.empty();) {
    const ssize_t count = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

void Fetcher::receive(const std::string& url, std::span<char> out) const {
  Waiting::poll();
  while (!out.empty()) {
    const ssize_t count = ::recv(socket_, out.data(), out.size(), MSG_DONTWAIT);
    if (count > 0) {
      out = out.subspan(count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      throw file_error(url,
                       "the process that fetches it has ended; check its output above, and "
                       "that the machine has memory left");
    } else if (pollfd wanted{socket_, POLLIN, 0}; ::poll(&wanted, 1, Waiting::kPause.count()) < 1) {
      Waiting::poll();
    }
  }
}

std::uint64_t Fetcher::receive_count(const std::string& url) const {
  std::int64_t count = 0;
  receive(url, {reinterpret_cast<char*>(&count), sizeof(count)});
  if (count >= 0) return count;
  std::string problem(-count, '\0');
  receive(url, problem);
  throw Refused(file_error(url, problem));
}

}  // namespace tokenmill::loader

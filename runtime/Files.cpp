#include "runtime/Files.h"

#include "runtime/Error.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <future>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace costream::runtime {
namespace {

namespace fs = std::filesystem;

/// One thread copies from the page cache at a fraction of a GPU link's speed.
constexpr int64_t BytesPerReadThread = 1 << 20;
constexpr int64_t MaxReadThreads = 8;

/// A live input gives what it has after a pause, or a while after its first byte. With nothing at
/// all it returns too, so that its caller can serve other inputs and notice a failed run.
constexpr int PauseMilliseconds = 2;
constexpr int IdleMilliseconds = 20;
constexpr std::chrono::milliseconds MaxLatency{50};

constexpr int PipeCapacity = 1 << 20;
constexpr int64_t WriteBufferSize = 1 << 16;

[[noreturn]] void fail(const char *action, const std::string &name, const char *advice = "") {
  throw Error(concat("cannot ", action, " ", name, ": ", std::strerror(errno), advice));
}

std::string quoted(const std::string &path) { return concat("'", path, "'"); }

} // namespace

bool isStandardOutput(const std::string &path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1";
}

bool isStream(const std::string &path) {
  std::error_code ignored;
  return isStandardOutput(path) || path == "/dev/stdin" || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/") || fs::is_other(path, ignored);
}

InputFile::InputFile(const std::string &path)
    : name_(path == "-" ? "standard input" : quoted(path)),
      descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0)
    fail("open", name_, "; check the path, or name another file with --in");
  if (S_ISDIR(status.st_mode)) {
    close(descriptor_);
    throw Error(concat(name_, " is a directory; name a file with --in"));
  }
  // The files of /proc claim to be empty, so those are read as streams.
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    size_ = status.st_size;
    position_ = std::min<int64_t>(lseek(descriptor_, 0, SEEK_CUR), status.st_size);
  } else if (S_ISFIFO(status.st_mode)) {
    fcntl(descriptor_, F_SETPIPE_SZ, PipeCapacity);
  }
}

InputFile::~InputFile() { close(descriptor_); }

std::optional<int64_t> InputFile::remaining() const {
  return size_ ? std::optional(*size_ - position_) : std::nullopt;
}

int64_t InputFile::readSome(std::byte *to, int64_t size) {
  if (ended_)
    return 0;
  return size_ ? readRegular(to, size) : readStream(to, size);
}

int64_t InputFile::readRegular(std::byte *to, int64_t size) {
  size = std::min(size, *size_ - position_);
  const int64_t threads = std::clamp<int64_t>(size / BytesPerReadThread, 1, MaxReadThreads);
  const int64_t share = (size + threads - 1) / threads;
  std::vector<std::future<int64_t>> others;
  for (int64_t start = share; start < size; start += share)
    others.push_back(std::async(std::launch::async, &InputFile::readAt, this, to + start,
                                std::min(share, size - start), position_ + start));
  int64_t done = readAt(to, share, position_);
  for (std::future<int64_t> &other : others)
    done += other.get();
  if (done < size)
    throw Error(concat(name_, " became shorter while it was read"));
  position_ += size;
  ended_ = position_ == *size_;
  return size;
}

int64_t InputFile::readAt(std::byte *to, int64_t size, int64_t position) const {
  int64_t done = 0;
  while (done < size) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, to + done, size - done, position + done));
    if (count < 0)
      fail("read", name_);
    if (count == 0)
      break;
    done += count;
  }
  return done;
}

int64_t InputFile::readStream(std::byte *to, int64_t size) {
  const auto deadline = std::chrono::steady_clock::now() + MaxLatency;
  int64_t done = 0;
  while (done < size && !ended_ && std::chrono::steady_clock::now() < deadline) {
    pollfd request{.fd = descriptor_, .events = POLLIN};
    if (poll(&request, 1, done > 0 ? PauseMilliseconds : IdleMilliseconds) <= 0)
      break;
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, to + done, size - done));
    if (count < 0)
      fail("read", name_);
    ended_ = count == 0;
    done += count;
  }
  return done;
}

OutputFile::OutputFile(const std::string &path)
    : name_(path == "-" ? "standard output" : quoted(path)) {
  if (isStandardOutput(path))
    descriptor_ = dup(STDOUT_FILENO);
  else if (isStream(path))
    descriptor_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  else
    descriptor_ = createPartial(path);
  if (descriptor_ < 0)
    fail("write", name_, "; check the path and its permissions");
}

int OutputFile::createPartial(const std::string &path) {
  // Renaming onto a link would replace the link, and leave the file that it names out of date.
  std::error_code ignored;
  fs::path target = path;
  for (int depth = 0; depth < 40 && fs::is_symlink(target, ignored); ++depth)
    target = target.parent_path() / fs::read_symlink(target, ignored);
  finalPath_ = target;
  partialPath_ = finalPath_ + PartialSuffix;

  struct stat old {};
  const bool replaces = stat(finalPath_.c_str(), &old) == 0;
  if (replaces && S_ISDIR(old.st_mode))
    throw Error(concat(name_, " is a directory; name a file with --out"));
  if (replaces && access(finalPath_.c_str(), W_OK) != 0)
    return -1;
  unlink(partialPath_.c_str());
  const mode_t mode = replaces ? old.st_mode & 0777 : 0666;
  const int descriptor = open(partialPath_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor >= 0 && replaces)
    fchmod(descriptor, mode);
  return descriptor;
}

OutputFile::~OutputFile() {
  if (descriptor_ < 0)
    return;
  writeThrough(buffer_.data(), std::ssize(buffer_)); // The run has failed already.
  close(descriptor_);
}

bool OutputFile::writeThrough(const char *bytes, int64_t size) const {
  while (size > 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes, size));
    if (count >= 0) {
      bytes += count;
      size -= count;
    } else if (errno == EAGAIN) { // Whoever shares the pipe made it non-blocking.
      pollfd request{.fd = descriptor_, .events = POLLOUT};
      poll(&request, 1, -1);
    } else {
      return false;
    }
  }
  return true;
}

void OutputFile::write(const void *bytes, int64_t size) {
  if (std::ssize(buffer_) + size > WriteBufferSize)
    flush();
  if (size <= WriteBufferSize)
    buffer_.append(static_cast<const char *>(bytes), size);
  else if (!writeThrough(static_cast<const char *>(bytes), size))
    fail("write", name_);
}

void OutputFile::flush() {
  const bool written = writeThrough(buffer_.data(), std::ssize(buffer_));
  buffer_.clear();
  if (!written)
    fail("write", name_);
}

bool OutputFile::ownsPartial() const {
  struct stat opened {};
  struct stat named {};
  return fstat(descriptor_, &opened) == 0 && stat(partialPath_.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

void OutputFile::commit() {
  flush();
  // Otherwise this run would publish another's unfinished output as its own.
  if (!partialPath_.empty() && !ownsPartial())
    throw Error(concat("'", partialPath_,
                       "' was removed or replaced during the run; give each run its own output"));
  if (close(std::exchange(descriptor_, -1)) != 0)
    fail("write", name_);
  if (!partialPath_.empty() && rename(partialPath_.c_str(), finalPath_.c_str()) != 0)
    fail("replace", name_);
}

} // namespace costream::runtime

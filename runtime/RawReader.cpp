// Reads packed little-endian fields.
#include "runtime/Error.h"
#include "runtime/Formats.h"
#include "runtime/Tokens.h"

#include <algorithm>

namespace costream::runtime {
namespace {

class RawReader final : public PortReader {
public:
  RawReader(std::unique_ptr<InputFile> file, const Layout &token)
      : file_(std::move(file)), token_(token), packedSize_(packedSize(token)) {}

  int64_t readSome(std::byte *tokens, int64_t count) override {
    if (packedSize_ == token_.size)
      return readPacked(tokens, count);
    packed_.resize(count * packedSize_);
    count = readPacked(packed_.data(), count);
    unpack(token_, packed_.data(), tokens, count);
    return count;
  }

  bool ended() const override { return file_->ended(); }

  std::optional<int64_t> remaining() const override {
    const std::optional<int64_t> bytes = file_->remaining();
    return bytes ? std::optional(*bytes / packedSize_) : std::nullopt;
  }

  void checkEnd() const override {
    if (ended() && !fragment_.empty())
      throw Error(concat(file_->name(), " ends inside a token, after ", fragment_.size(),
                         " of its ", packedSize_,
                         " bytes; check that the file is whole and has the port's type"));
  }

private:
  int64_t readPacked(std::byte *to, int64_t count) {
    if (count == 0)
      return 0;
    std::copy(fragment_.begin(), fragment_.end(), to);
    int64_t size = std::ssize(fragment_);
    size += file_->readSome(to + size, count * packedSize_ - size);
    fragment_.assign(to + size - size % packedSize_, to + size);
    return size / packedSize_;
  }

  std::unique_ptr<InputFile> file_;
  Layout token_;
  int64_t packedSize_;
  std::vector<std::byte> packed_;
  std::vector<std::byte> fragment_; ///< The start of a token whose rest has not come.
};

} // namespace

std::unique_ptr<PortReader> makeRawReader(std::unique_ptr<InputFile> file, const Layout &token) {
  return std::make_unique<RawReader>(std::move(file), token);
}

} // namespace costream::runtime

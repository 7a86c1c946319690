#include "runtime/formats/Binary.h"

#include "runtime/Error.h"
#include "runtime/Signals.h"

#include <algorithm>
#include <utility>

namespace costream::runtime {
namespace {

constexpr int64_t BytesPerConversion = 1 << 18;

/// Gives how many numbers did not fit.
int64_t convertInParallel(const Recoder &recoder, Workers &workers, const std::byte *from,
                          int64_t fromSize, std::byte *to, int64_t toSize, int64_t tokens) {
  std::atomic<int64_t> misfits = 0;
  workers.share(tokens, BytesPerConversion / fromSize + 1, [&](int64_t begin, int64_t end) {
    misfits += recoder.convert(from + begin * fromSize, to + begin * toSize, end - begin);
  });
  return misfits;
}

std::byte *reserve(std::vector<std::byte> &buffer, int64_t size) {
  buffer.resize(std::max<size_t>(buffer.size(), size));
  return buffer.data();
}

class Excerpts final : public ByteSource {
public:
  Excerpts(std::unique_ptr<ByteSource> file, std::vector<Excerpt> excerpts)
      : file_(std::move(file)), excerpts_(std::move(excerpts)) {
    for (const Excerpt &excerpt : excerpts_)
      left_ += excerpt.size;
  }

  int64_t readSome(std::byte *to, int64_t size) override {
    if (ended())
      return 0;
    Excerpt &excerpt = excerpts_[next_];
    file_->read(std::exchange(excerpt.skipped, 0));
    size = file_->readSome(to, std::min(size, excerpt.size));
    left_ -= size;
    next_ += (excerpt.size -= size) == 0;
    return size;
  }

  bool skip(int64_t size) override {
    for (; size > 0 && !ended(); next_ += excerpts_[next_].size == 0) {
      Excerpt &excerpt = excerpts_[next_];
      const int64_t step = std::min(size, excerpt.size);
      if (!file_->skip(std::exchange(excerpt.skipped, 0) + step))
        return false;
      excerpt.size -= step;
      left_ -= step;
      size -= step;
    }
    return file_->skip(0);
  }

  bool ended() const override { return left_ == 0 || file_->ended(); }
  std::optional<int64_t> remaining() const override {
    const std::optional<int64_t> bytes = file_->remaining();
    return bytes ? std::optional(std::min(*bytes, left_)) : std::nullopt;
  }
  const std::string &name() const override { return file_->name(); }

  void checkEnd() const override {
    if (ended() && left_ > 0)
      throw Error(concat(name(), " is ", left_,
                         " bytes shorter than its header says; check that the file is whole"));
  }

private:
  std::unique_ptr<ByteSource> file_;
  std::vector<Excerpt> excerpts_;
  size_t next_ = 0;
  int64_t left_ = 0;
};

class RecordReader final : public PortReader {
public:
  RecordReader(std::unique_ptr<ByteSource> source, const Port &port, const Encoding &encoding,
               std::optional<double> rate)
      : source_(std::move(source)), port_(port), typeName_(encoding.typeName),
        recordSize_(encoding.record.size), mayEndInPad_(encoding.mayEndInPad),
        recoder_(encoding.record, Record::inMemory(port.token), encoding.scaling), rate_(rate) {}

  int64_t readSome(std::byte *tokens, int64_t count) override {
    if (count == 0 || ended())
      return 0;
    if (recoder_.changesNothing())
      return readWholeRecords(tokens, count);
    std::byte *records = reserve(records_, count * recordSize_);
    count = readWholeRecords(records, count);
    const int64_t tokenSize = port_.token.size;
    hasMisfit_ =
        convertInParallel(recoder_, workers_, records, recordSize_, tokens, tokenSize, count) > 0;
    if (hasMisfit_)
      for (count = 0;
           recoder_.convert(records + count * recordSize_, tokens + count * tokenSize, 1) == 0;)
        ++count;
    converted_ += count;
    return count;
  }

  bool skip(int64_t count) override {
    converted_ += count;
    return source_->skip(count * recordSize_);
  }

  bool ended() const override { return hasMisfit_ || source_->ended(); }

  std::optional<int64_t> remaining() const override {
    const std::optional<int64_t> bytes = source_->remaining();
    return bytes ? std::optional(*bytes / recordSize_) : std::nullopt;
  }

  void checkEnd() const override {
    if (hasMisfit_)
      throw Error(concat(source_->name(), " holds ", typeName_, ", but ", describe(port_),
                         ", which cannot hold the value of token ", converted_,
                         " (counting from 0); convert the file"));
    if (interrupted())
      return;
    source_->checkEnd();
    const bool isPad = mayEndInPad_ && fragment_ == std::vector{std::byte{0}};
    if (ended() && !fragment_.empty() && !isPad)
      throw Error(concat(source_->name(), " ends inside a token, after ", fragment_.size(),
                         " of its ", recordSize_,
                         " bytes; check that the file is whole and has the port's type"));
  }

  std::optional<double> rate() const override { return rate_; }

private:
  int64_t readWholeRecords(std::byte *to, int64_t count) {
    std::copy(fragment_.begin(), fragment_.end(), to);
    int64_t size = std::ssize(fragment_);
    size += source_->readSome(to + size, count * recordSize_ - size);
    fragment_.assign(to + size - size % recordSize_, to + size);
    return size / recordSize_;
  }

  std::unique_ptr<ByteSource> source_;
  Port port_;
  std::string typeName_;
  int64_t recordSize_;
  bool mayEndInPad_;
  Recoder recoder_;
  std::optional<double> rate_;
  std::vector<std::byte> records_;
  std::vector<std::byte> fragment_; ///< The start of a record whose rest has not come.
  int64_t converted_ = 0;
  bool hasMisfit_ = false;
  Workers workers_;
};

class RecordWriter final : public PortWriter, WriterPlace {
public:
  RecordWriter(std::unique_ptr<OutputFile> file, const Port &port, const Encoding &encoding,
               Wrapping wrapping)
      : file_(std::move(file)), tokenSize_(port.token.size), recordSize_(encoding.record.size),
        recoder_(Record::inMemory(port.token), encoding.record, encoding.scaling),
        wrapping_(std::move(wrapping)) {
    if (!wrapping_.header)
      return;
    const std::string header =
        wrapping_.header(file_->canRewrite() ? std::optional(0) : std::nullopt);
    file_->write(header.data(), std::ssize(header));
    headerSize_ = std::ssize(header);
  }

  ~RecordWriter() override {
    try {
      if (!committed_)
        flush();
    } catch (const Error &) { // The run has failed already.
    }
  }

  void write(const std::byte *tokens, int64_t count) override {
    if (!recoder_.changesNothing()) {
      std::byte *records = reserve(records_, count * recordSize_);
      clipped_ +=
          convertInParallel(recoder_, workers_, tokens, tokenSize_, records, recordSize_, count);
      tokens = records;
    }
    file_->write(tokens, count * recordSize_);
    tokens_ += count;
  }

  /// Keeps the header true, so that the file is valid however the run ends.
  void flush() override {
    file_->flush();
    if (wrapping_.header && file_->canRewrite())
      file_->rewriteStart(wrapping_.header(tokens_ * recordSize_));
  }

  void commit() override {
    if (file_->isGuest()) {
      committed_ = true;
      return file_->commit();
    }
    if (wrapping_.padsToEvenSize && file_->canRewrite() && tokens_ * recordSize_ % 2 != 0)
      file_->write("", 1);
    flush();
    committed_ = true;
    file_->commit();
    if (wrapping_.companion)
      wrapping_.companion->commit();
  }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> warnings;
    if (clipped_ > 0)
      warnings.push_back(
          concat(file_->name(), ": ", clipped_, " numbers lay outside [-1, 1], and are clipped"));
    if (tokens_ % wrapping_.tokensPerSample != 0)
      warnings.push_back(concat(file_->name(), " ends inside a sample"));
    return warnings;
  }

  WriterPlace *place() override { return file_->partialPath().empty() ? nullptr : this; }

private:
  int64_t token() const override { return tokens_; }
  int64_t clipped() const override { return clipped_; }

  void seek(int64_t token) override {
    tokens_ = token;
    file_->seek(headerSize_ + token * recordSize_);
  }

  void endAt(int64_t token, int64_t clipped) override {
    tokens_ = token;
    clipped_ = clipped;
    file_->endAt(headerSize_ + token * recordSize_);
  }

  std::unique_ptr<OutputFile> file_;
  int64_t tokenSize_;
  int64_t recordSize_;
  Recoder recoder_;
  Wrapping wrapping_;
  std::vector<std::byte> records_;
  int64_t headerSize_ = 0;
  int64_t tokens_ = 0;
  int64_t clipped_ = 0;
  bool committed_ = false;
  Workers workers_;
};

} // namespace

std::unique_ptr<ByteSource> excerptsOf(std::unique_ptr<ByteSource> file,
                                       std::vector<Excerpt> excerpts) {
  return std::make_unique<Excerpts>(std::move(file), std::move(excerpts));
}

std::unique_ptr<PortReader> readRecords(std::unique_ptr<ByteSource> source, const Port &port,
                                        const Encoding &encoding, std::optional<double> rate) {
  return std::make_unique<RecordReader>(std::move(source), port, encoding, rate);
}

std::unique_ptr<PortWriter> writeRecords(std::unique_ptr<OutputFile> file, const Port &port,
                                         const Encoding &encoding, Wrapping wrapping) {
  return std::make_unique<RecordWriter>(std::move(file), port, encoding, std::move(wrapping));
}

std::unique_ptr<PortReader> readRaw(const Opening &opening) {
  return readRecords(opening.openInput(opening.path), opening.port,
                     {Record::packed(opening.port.token)});
}

std::unique_ptr<PortWriter> writeRaw(const Opening &opening) {
  return writeRecords(opening.openOutput(opening.path), opening.port,
                      {Record::packed(opening.port.token)});
}

} // namespace costream::runtime

// Binds ports to files, and moves tokens between files and memory, where they have C's layout.
// Everything here throws `Error`.
#pragma once

#include "runtime/Files.h"
#include "runtime/Options.h"

#include <atomic>
#include <cstdio>
#include <memory>

namespace costream::runtime {

class PortReader {
public:
  virtual ~PortReader() = default;

  /// Reads up to `count` tokens. Gives fewer, or none, if the input ends or a pipe falls silent.
  virtual int64_t readSome(std::byte *tokens, int64_t count) = 0;
  /// Whether a read has found that no token is left.
  virtual bool ended() const = 0;
  /// No fewer than the tokens that are left, if the file's size tells.
  virtual std::optional<int64_t> remaining() const = 0;
  /// Throws if the input ended inside a token, or at text that is no number. Such an input reads
  /// as if it had ended just before, so that the output up to there is not lost.
  virtual void checkEnd() const = 0;
  /// Tokens a second, if the file states that.
  virtual std::optional<double> rate() const { return std::nullopt; }
  /// A sentence for each part of the file that was passed over, and might have been data.
  virtual std::vector<std::string> warnings() const { return {}; }
  /// Passes over `count` tokens, before any is read. Gives false if only reading could.
  virtual bool skip(int64_t /*count*/) { return false; }

  /// Reads `count` tokens, or fewer if the input ends.
  int64_t read(std::byte *tokens, int64_t count, int64_t tokenSize) {
    int64_t done = 0;
    while (done < count && !ended())
      done += readSome(tokens + done * tokenSize, count - done);
    return done;
  }
};

/// The place of a writer in a regular file whose tokens all have one size.
class WriterPlace {
public:
  virtual ~WriterPlace() = default;

  /// The number of the next token.
  virtual int64_t token() const = 0;
  /// The numbers so far that the format could not hold.
  virtual int64_t clipped() const = 0;
  virtual void seek(int64_t token) = 0;
  /// For the owner, once its guests are done: the file ends there.
  virtual void endAt(int64_t token, int64_t clipped) = 0;
};

/// A regular file is written as NAME.partial, and keeps that name unless it is committed.
class PortWriter {
public:
  /// Flushes what it holds.
  virtual ~PortWriter() = default;

  /// Small writes are buffered.
  virtual void write(const std::byte *tokens, int64_t count) = 0;
  virtual void flush() = 0;
  /// Ends the file, and gives it its name.
  virtual void commit() = 0;
  virtual std::vector<std::string> warnings() const { return {}; }
  /// Null if the file can only be written from start to end.
  virtual WriterPlace *place() { return nullptr; }
};

/// How far a port has come. Any thread may look.
struct Meter {
  std::atomic<int64_t> tokens = 0;
  std::atomic<double> fraction = -1; ///< Of an input whose size is known.
};

/// The open files of one run.
class PortFiles {
public:
  /// Applies `--in`, `--out` and their formats. Under `--bench` it opens only what `--in` names.
  PortFiles(List<Port> ports, const Options &options, Role role = Role::Owner);

  /// By port number; null for a port of the other direction, or one that is not open.
  PortReader *reader(size_t port) const { return readers_[port].get(); }
  PortWriter *writer(size_t port) const { return writers_[port].get(); }
  /// Standard output, or standard error if data goes to standard output. Null for a guest.
  std::FILE *printStream() const { return printStream_; }
  const Meter &meter(size_t port) const { return meters_[port]; }
  const std::vector<std::string> &filesRead() const { return filesRead_; }
  const std::vector<std::string> &partialFiles() const { return partialFiles_; }

  /// Ends a run that met no fault: checks how each input ended, commits every output, and shows
  /// the files' warnings. Gives the exit status, which tells if Ctrl-C left work undone.
  int commit();
  /// For the message of a failed run: a sentence that names the partial files, or nothing.
  std::string describePartialFiles() const;

private:
  std::vector<Meter> meters_;
  std::vector<std::unique_ptr<PortReader>> readers_;
  std::vector<std::unique_ptr<PortWriter>> writers_;
  std::vector<std::string> filesRead_;
  std::vector<std::string> partialFiles_;
  std::FILE *printStream_;
  bool isFinite_; ///< The run has an end that is known in advance.
};

} // namespace costream::runtime

// The little of MPI that the ranks need. One thread at a time may use it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

namespace costream::runtime::ranks {

/// Bytes from one rank to another with one tag arrive in order. If the network fails or a rank
/// dies, MPI ends the job.
class Transport {
public:
  using Done = std::function<void()>;
  struct Arrival {
    int from;
    int size;
  };

  /// Loads MPI, and waits for all ranks to do so. Throws `Error` if there is none.
  static std::unique_ptr<Transport> start();
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Neither waits. `poll` calls `done`.
  virtual void send(int to, int tag, const std::byte *bytes, int size, Done done) = 0;
  virtual void receive(int from, int tag, std::byte *bytes, int size, Done done) = 0;
  /// A message with this tag that no `receive` has asked for.
  virtual std::optional<Arrival> probe(int tag) = 0;
  /// Moves the transfers on, which nothing else does. Gives whether any has ended.
  virtual bool poll() = 0;
  virtual bool isBusy() const = 0;

  /// Waits for all ranks to do the same.
  virtual void finish() = 0;
  /// Ends every rank.
  virtual void abort(int status) = 0;
};

} // namespace costream::runtime::ranks

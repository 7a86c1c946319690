// Carries notes and tokens between ranks, for any thread, without blocking it.
//
// Open MPI moves a message only during a call, and spins in the calls that wait. So one thread
// makes all calls, none of which waits, and sleeps the longer the less there is to do.
#pragma once

#include "runtime/HostBuffer.h"
#include "runtime/ranks/Note.h"
#include "runtime/ranks/Transport.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

namespace costream::runtime::ranks {

/// What a note is about. Those from one rank on one topic arrive in order.
enum class Topic : int32_t {
  Meeting,  ///< Of all ranks, through the leader.
  Failure,  ///< To the leader.
  Farewell, ///< From the leader, and back.
  Order,    ///< From the leader, about a run.
  Report,   ///< To the leader, likewise.
  FirstEdge ///< Plus an edge's number: the fault that its tokens may follow.
};

inline Topic topicOfEdge(int32_t edge) { return Topic(int32_t(Topic::FirstEdge) + edge); }

class Messenger {
public:
  /// Handlers run one at a time, on any thread, and may call anything here that does not wait.
  using Done = std::function<void()>;
  using Reader = std::function<void(Note)>;

  explicit Messenger(std::unique_ptr<Transport> transport);
  ~Messenger() { stop(); }

  int rank() const { return transport_->rank(); }
  int size() const { return transport_->size(); }

  void post(int to, Topic topic, const Note &note = {});
  /// `reader` gets the next such note.
  void expect(int from, Topic topic, Reader reader);
  /// Waits for the next such note, or until `givesUp`. Throws what `interrupt` was given.
  std::optional<Note> await(int from, Topic topic, const std::function<bool()> &givesUp = nullptr);
  /// Whether such a note is waiting.
  bool has(int from, Topic topic);

  /// Tokens go from one buffer to the other with no copy of ours. Both sides know their `size`.
  void send(int to, int32_t edge, HostMemory bytes, int64_t size, Done done);
  void receive(int from, int32_t edge, HostMemory bytes, int64_t size, Done done);

  /// Makes every `await` throw `error`. The first error stays.
  void interrupt(std::exception_ptr error);
  /// Throws that error, if there is one.
  void check();
  /// `handler` gets that error.
  void onInterrupt(std::function<void(std::exception_ptr)> handler);

  /// Sends what is left, and waits for all ranks to do so. Nothing may follow.
  void finish();
  /// Ends every rank.
  [[noreturn]] void abort(int status);

private:
  using Lock = std::unique_lock<std::recursive_mutex>;

  struct Inbox {
    std::deque<Note> notes;
    std::deque<Reader> readers;
  };

  void transfer(bool sends, int peer, int32_t edge, HostMemory bytes, int64_t size, Done done);
  void enqueue(std::function<void()> call);
  void serve();
  bool takeNote();
  void deliver(int from, Note note);
  void stop();

  std::unique_ptr<Transport> transport_;
  std::recursive_mutex mutex_;
  std::condition_variable_any hasCalls_;
  std::condition_variable_any hasNotes_;
  std::vector<std::function<void()>> calls_; ///< For the thread to make.
  std::map<std::pair<int, Topic>, Inbox> inboxes_;
  std::exception_ptr error_;
  std::vector<std::function<void(std::exception_ptr)>> onInterrupt_;
  bool finishes_ = false;
  bool stops_ = false;
  bool isTakingNote_ = false; ///< One at a time, or a short one could overtake a long one.
  std::thread thread_;
};

} // namespace costream::runtime::ranks

#include "runtime/ranks/Messenger.h"

#include "runtime/Error.h"

#include <climits>
#include <cstdlib>
#include <utility>

namespace costream::runtime::ranks {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

constexpr int NoteTag = 0;
constexpr int FirstEdgeTag = 1;
/// MPI counts in `int`.
constexpr int64_t BytesPerTransfer = 1 << 30;

/// A pause is this part of the time since anything happened, which bounds what it can cost.
constexpr int IdlenessPerPause = 16;
constexpr microseconds LongestPauseInTransfer{200};
constexpr microseconds LongestPause{1000};
constexpr microseconds TimeToGiveUp{20'000};

std::byte *bytesOf(Note &note) { return reinterpret_cast<std::byte *>(note.bytes.data()); }

} // namespace

Messenger::Messenger(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)), thread_([this] { serve(); }) {}

void Messenger::enqueue(std::function<void()> call) {
  const Lock lock(mutex_);
  calls_.push_back(std::move(call));
  hasCalls_.notify_one();
}

void Messenger::post(int to, Topic topic, const Note &note) {
  const auto whole = std::make_shared<Note>(Note::of(topic));
  whole->bytes += note.bytes;
  if (whole->bytes.size() > INT_MAX)
    throw Error("more than 2 GiB of tables, or of one batch's prints, cannot pass between ranks");
  enqueue([=, this] {
    transport_->send(to, NoteTag, bytesOf(*whole), int(whole->bytes.size()), [whole] {});
  });
}

void Messenger::expect(int from, Topic topic, Reader reader) {
  const Lock lock(mutex_);
  if (has(from, topic))
    reader(*await(from, topic));
  else
    inboxes_[{from, topic}].readers.push_back(std::move(reader));
}

std::optional<Note> Messenger::await(int from, Topic topic, const std::function<bool()> &givesUp) {
  Lock lock(mutex_);
  std::deque<Note> &notes = inboxes_[{from, topic}].notes;
  while (notes.empty()) {
    check();
    if (givesUp && givesUp())
      return std::nullopt;
    hasNotes_.wait_for(lock, TimeToGiveUp);
  }
  Note note = std::move(notes.front());
  notes.pop_front();
  return note;
}

bool Messenger::has(int from, Topic topic) {
  const Lock lock(mutex_);
  return !inboxes_[{from, topic}].notes.empty();
}

void Messenger::send(int to, int32_t edge, HostMemory bytes, int64_t size, Done done) {
  transfer(/*sends=*/true, to, edge, std::move(bytes), size, std::move(done));
}

void Messenger::receive(int from, int32_t edge, HostMemory bytes, int64_t size, Done done) {
  transfer(/*sends=*/false, from, edge, std::move(bytes), size, std::move(done));
}

/// A transfer owns its memory, which a failed run could otherwise free while a peer reads it.
void Messenger::transfer(bool sends, int peer, int32_t edge, HostMemory bytes, int64_t size,
                         Done done) {
  const auto pieces = std::make_shared<int64_t>((size - 1) / BytesPerTransfer + 1);
  const Done endPiece = [this, pieces, bytes, done = std::move(done)] {
    const Lock lock(mutex_);
    if (--*pieces == 0)
      done();
  };
  enqueue([=, this, bytes = std::move(bytes)] {
    for (int64_t offset = 0; offset < size; offset += BytesPerTransfer) {
      const int piece = int(std::min(size - offset, BytesPerTransfer));
      if (sends)
        transport_->send(peer, FirstEdgeTag + edge, bytes.get() + offset, piece, endPiece);
      else
        transport_->receive(peer, FirstEdgeTag + edge, bytes.get() + offset, piece, endPiece);
    }
  });
}

void Messenger::serve() {
  Clock::time_point lastEvent = Clock::now();
  for (Lock lock(mutex_); !stops_ && !(finishes_ && calls_.empty() && !transport_->isBusy());) {
    const std::vector<std::function<void()>> calls = std::exchange(calls_, {});
    lock.unlock();
    bool isActive = !calls.empty();
    try {
      for (const auto &call : calls)
        call();
      isActive |= takeNote();
      isActive |= transport_->poll();
    } catch (...) {
      interrupt(std::current_exception());
    }
    lock.lock();
    if (isActive)
      lastEvent = Clock::now();
    else if (calls_.empty())
      hasCalls_.wait_for(lock, std::min<Clock::duration>(
                                   (Clock::now() - lastEvent) / IdlenessPerPause,
                                   transport_->isBusy() ? LongestPauseInTransfer : LongestPause));
  }
}

bool Messenger::takeNote() {
  const auto arrival = isTakingNote_ ? std::nullopt : transport_->probe(NoteTag);
  if (!arrival)
    return false;
  const auto note = std::make_shared<Note>();
  note->bytes.resize(arrival->size);
  isTakingNote_ = true;
  transport_->receive(arrival->from, NoteTag, bytesOf(*note), arrival->size,
                      [this, note, from = arrival->from] {
                        isTakingNote_ = false;
                        deliver(from, std::move(*note));
                      });
  return true;
}

void Messenger::deliver(int from, Note note) {
  const Lock lock(mutex_);
  Inbox &inbox = inboxes_[{from, note.take<Topic>()}];
  if (inbox.readers.empty()) {
    inbox.notes.push_back(std::move(note));
    hasNotes_.notify_all();
    return;
  }
  const Reader reader = std::move(inbox.readers.front());
  inbox.readers.pop_front();
  reader(std::move(note));
}

void Messenger::interrupt(std::exception_ptr error) {
  const Lock lock(mutex_);
  if (error_)
    return;
  error_ = std::move(error);
  hasNotes_.notify_all();
  for (const auto &handler : onInterrupt_)
    handler(error_);
}

void Messenger::check() {
  const Lock lock(mutex_);
  if (error_)
    std::rethrow_exception(error_);
}

void Messenger::onInterrupt(std::function<void(std::exception_ptr)> handler) {
  const Lock lock(mutex_);
  if (error_)
    handler(error_);
  else
    onInterrupt_.push_back(std::move(handler));
}

void Messenger::stop() {
  if (!thread_.joinable())
    return;
  enqueue([this] { stops_ = true; });
  thread_.join();
}

void Messenger::finish() {
  enqueue([this] { finishes_ = true; });
  thread_.join();
  transport_->finish();
}

void Messenger::abort(int status) {
  stop();
  transport_->abort(status);
  std::_Exit(status);
}

} // namespace costream::runtime::ranks

// The life and death of the processes that `mpirun` starts. Rank 0 leads: it alone speaks to the
// user and gives files their names, and it ends the others.
#pragma once

#include "runtime/Error.h"
#include "runtime/Options.h"
#include "runtime/ranks/Launcher.h"
#include "runtime/ranks/Messenger.h"

#include <span>

namespace costream::runtime::ranks {

constexpr int Leader = 0;

/// What ended another rank. The message is ready to print.
struct RemoteFailure : Error {
  using Error::Error;
};

/// Costs nothing unless a launcher started the process.
class Job {
public:
  /// Meets the other ranks, if there are any, and fits `options` to this rank's share of its
  /// machine. It must come before any thread starts. Throws `Error`.
  void join(Options &options, std::span<const char *const> arguments);

  bool hasOthers() const { return messenger_ != nullptr; }
  bool leads() const { return !launcher_ || launcher_->rank == Leader; }
  int rank() const { return messenger_->rank(); }
  int size() const { return messenger_->size(); }
  int machines() const { return machines_; }
  /// For `SiteRequest::turn`.
  int deviceTurn() const { return deviceTurn_; }
  Messenger &messenger() const { return *messenger_; }

  /// All ranks call these, in the same order. They throw if a rank has failed.
  template <typename T>
  T leaders(const T &value) const {
    if (!leads())
      return messenger_->await(Leader, Topic::Meeting)->take<T>();
    tellOthers(Topic::Meeting, Note::of(value));
    return value;
  }
  /// Only the leader gets the others' values.
  template <typename T>
  std::vector<T> gather(const T &value) const {
    std::vector<T> values{value};
    if (!leads())
      messenger_->post(Leader, Topic::Meeting, Note::of(value));
    for (int from = 1; leads() && from < size(); ++from)
      values.push_back(messenger_->await(from, Topic::Meeting)->take<T>());
    return values;
  }
  void tellOthers(Topic topic, const Note &note = {}) const;

  /// Tells whether ranks may be waiting for tokens or writing files. If so, the job can only be
  /// ended by force.
  void setUnderWay(bool isUnderWay) { isUnderWay_ = isUnderWay; }
  /// Makes the leader say why it ends, should the launcher end it. Call it after any OpenCL driver
  /// has loaded, since some install handlers of their own.
  void explainTermination() const;

  /// Passes a failure to the leader, so that it is reported once. Gives false if this rank has to
  /// report it.
  bool handOver(const std::string &message, int status);
  /// Ends the job, and gives this rank's exit status, unless it ends the process too.
  int leave(int status);

private:
  void listen();
  void checkSameRun(std::span<const char *const> arguments) const;
  void shareMachine(Options &options);
  void shareDevices(std::string &devices, int turn, int neighbours);
  bool awaitDismissal(const std::function<bool()> &givesUp) const;
  void dismissOthers() const;

  std::optional<Launcher> launcher_ = Launcher::find();
  std::unique_ptr<Messenger> messenger_;
  std::string machine_;
  int machines_ = 1;
  int deviceTurn_ = 0;
  bool isUnderWay_ = false;
  bool hasGivenUp_ = false; ///< The leader did not answer a failure.
};

} // namespace costream::runtime::ranks

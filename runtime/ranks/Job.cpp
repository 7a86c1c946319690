#include "runtime/ranks/Job.h"

#include "runtime/Files.h"
#include "runtime/ranks/Cores.h"

#include <csignal>
#include <filesystem>
#include <latch>
#include <set>

#include <unistd.h>

namespace costream::runtime::ranks {
namespace {

/// How long a rank that has failed waits for the leader to end the job.
constexpr std::chrono::seconds Patience{5};

/// The leader has ended the job while this rank still waited for something.
struct Dismissal : Error {
  Dismissal() : Error("rank 0 has ended the job") {}
};

size_t hashOfExecutable() {
  return std::hash<std::string>()(InputFile("/proc/self/exe", {}).read(INT64_MAX));
}

/// Those that all ranks must agree on.
std::vector<std::string> commonArguments(std::span<const char *const> arguments) {
  std::vector<std::string> common;
  for (size_t index = 1; index < arguments.size(); ++index) {
    const std::string_view word = arguments[index];
    const std::string_view flag = word.substr(0, word.find('='));
    if (flag != "--device" && flag != "--threads")
      common.emplace_back(word);
    else if (flag == word)
      ++index;
  }
  return common;
}

std::string traceOfRank(std::filesystem::path path, int rank) {
  return path.replace_extension(concat(".rank", rank, path.extension().string()));
}

void reportTermination(int signal) {
  constexpr std::string_view Message =
      "error: the job was stopped, by a signal or because a rank died; no output file is "
      "replaced, and any NAME.partial may have gaps\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, Message.data(), Message.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

} // namespace

void Job::join(Options &options, std::span<const char *const> arguments) {
  options.isLaunched = launcher_ && launcher_->isMpirun;
  if (options.ranks == Options::Ranks::Off)
    launcher_.reset();
  if (!launcher_)
    return;
  if (launcher_->size == 1)
    return moveTo(coresOf({Seat::ofThisProcess()}, 0));

  std::unique_ptr<Transport> transport = launcher_->suitsOpenMpi ? Transport::start() : nullptr;
  if (!transport || transport->size() != launcher_->size)
    throw Error(concat("this program was started ", launcher_->size,
                       " times, in a way that does not let the copies work together; use Open "
                       "MPI's mpirun or `srun --mpi=pmix`, or give --ranks=off for separate runs"));
  messenger_ = std::make_unique<Messenger>(std::move(transport));
  listen();
  checkSameRun(arguments);
  shareMachine(options);
  if (!leads() && !options.trace.empty())
    options.trace = traceOfRank(options.trace, rank());
}

void Job::listen() {
  if (!leads())
    return messenger_->expect(Leader, Topic::Farewell, [this](const Note &) {
      messenger_->interrupt(std::make_exception_ptr(Dismissal()));
    });
  for (int from = 1; from < size(); ++from)
    messenger_->expect(from, Topic::Failure, [this](Note note) {
      const auto message = note.take<std::string>();
      messenger_->interrupt(std::make_exception_ptr(RemoteFailure(message, note.take<int>())));
    });
}

void Job::checkSameRun(std::span<const char *const> arguments) const {
  if (const size_t hash = hashOfExecutable(); leaders(hash) != hash)
    throw Error(
        "this rank runs another executable than rank 0; copy the same one to every machine");
  if (const std::vector<std::string> common = commonArguments(arguments); leaders(common) != common)
    throw UsageError("only --device and --threads may differ between ranks; give all the same "
                     "flags, or give --ranks=off for separate runs");
}

void Job::shareMachine(Options &options) {
  const Seat own = Seat::ofThisProcess();
  machine_ = own.machine;
  const std::vector<Seat> seats = leaders(gather(own));
  moveTo(coresOf(seats, rank()));
  auto isNeighbour = [&](const Seat &seat) { return seat.machine == machine_; };
  shareDevices(options.device, int(std::count_if(&seats[0], &seats[rank()], isNeighbour)),
               int(std::ranges::count_if(seats, isNeighbour)));
  std::set<std::string> machines;
  for (const Seat &seat : seats)
    machines.insert(seat.machine);
  machines_ = int(machines.size());
}

/// The items of `--device` go round the ranks of a machine, or the ranks round the items.
void Job::shareDevices(std::string &devices, int turn, int neighbours) {
  const std::vector<std::string> items = splitDevices(devices);
  const int count = int(items.size());
  deviceTurn_ = turn / count;
  devices.clear();
  for (int item = turn % count; item < count; item += neighbours)
    devices += concat(devices.empty() ? "" : ",", items[item]);
}

void Job::tellOthers(Topic topic, const Note &note) const {
  for (int to = 1; to < size(); ++to)
    messenger_->post(to, topic, note);
}

void Job::explainTermination() const {
  if (leads())
    std::signal(SIGTERM, reportTermination);
}

bool Job::handOver(const std::string &message, int status) {
  if (leads())
    return false;
  if (!messenger_) { // The leader most likely fails alike, and the launcher then ends this rank.
    std::this_thread::sleep_for(Patience);
    return false;
  }
  const std::string place = machine_.empty() ? "" : concat(", on ", machine_);
  messenger_->post(Leader, Topic::Failure,
                   Note::of(concat(message, "\nnote: that was rank ", rank(), place), status));
  const auto deadline = std::chrono::steady_clock::now() + Patience;
  hasGivenUp_ = !awaitDismissal([&] { return std::chrono::steady_clock::now() > deadline; });
  return !hasGivenUp_;
}

bool Job::awaitDismissal(const std::function<bool()> &givesUp) const {
  try {
    messenger_->await(Leader, Topic::Farewell, givesUp);
    return false;
  } catch (const Dismissal &) {
    return true;
  } catch (const std::exception &) {
    return false;
  }
}

/// Once all have answered, no note is on its way.
void Job::dismissOthers() const {
  std::latch answers(size() - 1);
  for (int from = 1; from < size(); ++from)
    messenger_->expect(from, Topic::Farewell, [&](const Note &) { answers.count_down(); });
  tellOthers(Topic::Farewell);
  answers.wait();
}

int Job::leave(int status) {
  if (!messenger_)
    return status;
  std::signal(SIGTERM, SIG_DFL);
  if (leads() ? isUnderWay_ : hasGivenUp_ || !awaitDismissal(nullptr))
    messenger_->abort(status);
  if (leads())
    dismissOthers();
  else
    messenger_->post(Leader, Topic::Farewell);
  messenger_->finish();
  // The launcher ends all ranks as soon as one gives a status other than 0.
  return leads() ? status : 0;
}

} // namespace costream::runtime::ranks

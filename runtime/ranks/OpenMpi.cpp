// Loads Open MPI when a job starts, so that a program runs on machines that have none.
#include "runtime/Error.h"
#include "runtime/ranks/Transport.h"

#include <utility>
#include <vector>

#include <dlfcn.h>
#define OMPI_SKIP_MPICXX
#include <mpi.h>

namespace costream::runtime::ranks {
namespace {

class Library {
  /// Open MPI 3 to 5 have this name. Its plug-ins look for its symbols among the global ones.
  void *library_ = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);

  template <typename Pointer>
  Pointer find(const char *name) const {
    void *symbol = library_ ? dlsym(library_, name) : nullptr;
    if (!symbol)
      throw Error(concat("running on several ranks needs Open MPI on each machine (Debian and "
                         "Ubuntu: apt install openmpi-bin), in LD_LIBRARY_PATH if it is not the "
                         "system's: ",
                         dlerror()));
    return reinterpret_cast<Pointer>(symbol);
  }

public:
  // Open MPI's handles are the addresses of its variables.
  MPI_Comm world = find<MPI_Comm>("ompi_mpi_comm_world");
  MPI_Datatype byte = find<MPI_Datatype>("ompi_mpi_byte");

#define FUNCTION(name, symbol) decltype(&symbol) name = find<decltype(&symbol)>(#symbol)
  FUNCTION(initialise, MPI_Init_thread);
  FUNCTION(rank, MPI_Comm_rank);
  FUNCTION(size, MPI_Comm_size);
  FUNCTION(send, MPI_Isend);
  FUNCTION(receive, MPI_Irecv);
  FUNCTION(probe, MPI_Iprobe);
  FUNCTION(count, MPI_Get_count);
  FUNCTION(testSome, MPI_Testsome);
  FUNCTION(finalise, MPI_Finalize);
  FUNCTION(abort, MPI_Abort);
#undef FUNCTION
};

/// No call's result is checked, since MPI's default is to report an error and end the job.
class OpenMpi final : public Transport {
public:
  OpenMpi() {
    int provided = 0;
    mpi_.initialise(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    if (provided < MPI_THREAD_SERIALIZED)
      throw Error("this Open MPI was built without support for threads; use another");
    mpi_.rank(mpi_.world, &rank_);
    mpi_.size(mpi_.world, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int to, int tag, const std::byte *bytes, int size, Done done) override {
    mpi_.send(bytes, size, mpi_.byte, to, tag, mpi_.world, addRequest(std::move(done)));
  }

  void receive(int from, int tag, std::byte *bytes, int size, Done done) override {
    mpi_.receive(bytes, size, mpi_.byte, from, tag, mpi_.world, addRequest(std::move(done)));
  }

  std::optional<Arrival> probe(int tag) override {
    int found = 0;
    MPI_Status status;
    mpi_.probe(MPI_ANY_SOURCE, tag, mpi_.world, &found, &status);
    if (!found)
      return std::nullopt;
    Arrival arrival{.from = status.MPI_SOURCE};
    mpi_.count(&status, mpi_.byte, &arrival.size);
    return arrival;
  }

  bool poll() override {
    if (!isBusy())
      return false;
    int count = 0;
    std::vector<int> indices(requests_.size());
    mpi_.testSome(int(requests_.size()), requests_.data(), &count, indices.data(),
                  MPI_STATUSES_IGNORE);
    std::vector<Done> ended;
    ended.reserve(count);
    for (int index = 0; index < count; ++index) {
      ended.push_back(std::exchange(dones_[indices[index]], nullptr));
      requests_[indices[index]] = nullptr;
    }
    std::erase(requests_, nullptr);
    std::erase(dones_, nullptr);
    for (const Done &done : ended)
      done();
    return count > 0;
  }

  bool isBusy() const override { return !requests_.empty(); }
  void finish() override { mpi_.finalise(); }
  void abort(int status) override { mpi_.abort(mpi_.world, status); }

private:
  MPI_Request *addRequest(Done done) {
    dones_.push_back(std::move(done));
    return &requests_.emplace_back();
  }

  Library mpi_;
  int rank_ = 0;
  int size_ = 0;
  std::vector<MPI_Request> requests_;
  std::vector<Done> dones_; ///< For each request.
};

} // namespace

std::unique_ptr<Transport> Transport::start() { return std::make_unique<OpenMpi>(); }

} // namespace costream::runtime::ranks

// Takes the place of OpenMpi.cpp in a build without MPI.
#include "runtime/Error.h"
#include "runtime/ranks/Transport.h"

namespace costream::runtime::ranks {

std::unique_ptr<Transport> Transport::start() {
  throw Error("this program was started on several ranks, but the costreamc that compiled it has "
              "no MPI; run it without mpirun, or install Open MPI (Debian and Ubuntu: apt install "
              "libopenmpi-dev), build costreamc again, and compile the program with that");
}

} // namespace costream::runtime::ranks

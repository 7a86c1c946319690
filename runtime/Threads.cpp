#include "runtime/Threads.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <initializer_list>
#include <vector>

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

namespace costream::runtime {
namespace {

/// A signal handler can learn this in no other way.
thread_local const char *runningOperator = nullptr;

/// Lets the handler run when the thread's own stack is full.
class SignalStack {
public:
  SignalStack() : memory_(1 << 16) {
    const stack_t stack{.ss_sp = memory_.data(), .ss_size = memory_.size()};
    sigaltstack(&stack, nullptr);
  }
  ~SignalStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    sigaltstack(&none, nullptr);
  }

private:
  std::vector<char> memory_;
};

void reportCrash(int signal) {
  if (!runningOperator) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  for (const char *text :
       {"error: operator '", runningOperator, "' used an invalid pointer or recursed too deeply\n"})
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0)
      break;
  _exit(1);
}

size_t exchangeDefaultStackSize(size_t size) {
  pthread_attr_t attributes;
  size_t previous = 0;
  pthread_getattr_default_np(&attributes);
  pthread_attr_getstacksize(&attributes, &previous);
  pthread_attr_setstacksize(&attributes, size);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  return previous;
}

/// An untouched stack costs nothing, except against `ulimit -v`.
size_t withinAddressSpace(size_t size) {
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return std::min<size_t>(size, limit.rlim_cur / 128);
}

} // namespace

DefaultStackSize::DefaultStackSize(size_t size)
    : previous_(exchangeDefaultStackSize(withinAddressSpace(size))) {}
DefaultStackSize::~DefaultStackSize() { exchangeDefaultStackSize(previous_); }

CrashGuard::CrashGuard(const char *operatorName) {
  thread_local const SignalStack stack;
  runningOperator = operatorName;
}

CrashGuard::~CrashGuard() { runningOperator = nullptr; }

void CrashGuard::installHandlers() {
  struct sigaction action {};
  action.sa_handler = reportCrash;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
  sigaction(SIGBUS, &action, nullptr);
}

int availableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

} // namespace costream::runtime

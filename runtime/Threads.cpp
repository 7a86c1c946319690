#include "runtime/Threads.h"

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <vector>

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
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

struct StackCall {
  const std::function<void()> &work;
  std::exception_ptr error;
};

/// No exception can leave a context. glibc passes pointers to it whole on 64-bit machines.
void enterStack(StackCall *call) {
  std::fesetenv(FE_DFL_ENV); // Leaving the context puts the thread's own modes back.
  try {
    call->work();
  } catch (...) {
    call->error = std::current_exception();
  }
}

} // namespace

OperatorStack::~OperatorStack() {
  if (memory_)
    munmap(memory_, size_);
}

void OperatorStack::map() {
  constexpr size_t GuardSize = 1 << 16;
  size_ = withinAddressSpace(size_t{1} << 30);
  void *memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED)
    throw std::bad_alloc();
  memory_ = memory;
  mprotect(memory_, GuardSize, PROT_NONE);
}

void OperatorStack::run(const std::function<void()> &work) {
  if (!memory_)
    map();
  StackCall call{work};
  ucontext_t outside;
  ucontext_t inside;
  getcontext(&inside);
  inside.uc_stack = {.ss_sp = memory_, .ss_size = size_};
  inside.uc_link = &outside;
  makecontext(&inside, reinterpret_cast<void (*)()>(enterStack), 1, &call);
  swapcontext(&outside, &inside);
  if (call.error)
    std::rethrow_exception(call.error);
}

DefaultStackSize::DefaultStackSize(size_t size)
    : size_(withinAddressSpace(size)), previous_(exchangeDefaultStackSize(size_)) {}

DefaultStackSize::~DefaultStackSize() {
  if (previous_ != size_) // Else another thread's object raised it, and will lower it.
    exchangeDefaultStackSize(previous_);
}

CrashGuard::CrashGuard(const char *operatorName) {
  if (!operatorName)
    return;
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

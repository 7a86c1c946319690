#include "runtime/opencl/SharedQueue.h"

#include "runtime/Error.h"

namespace costream::runtime {
namespace {

cl::Buffer borrow(cl_mem buffer) { return cl::Buffer(buffer, /*retainObject=*/true); }

struct SharedQueue final : CallerQueue {
  explicit SharedQueue(cl_command_queue handle) : queue(handle, /*retainObject=*/true) {}

  void copy(Place to, Place from, int64_t size) const override {
    if (to.buffer && from.buffer)
      queue.enqueueCopyBuffer(borrow(from.buffer), borrow(to.buffer), from.offset, to.offset, size);
    else if (to.buffer)
      queue.enqueueWriteBuffer(borrow(to.buffer), CL_TRUE, to.offset, size,
                               from.host + from.offset);
    else
      queue.enqueueReadBuffer(borrow(from.buffer), CL_TRUE, from.offset, size, to.host + to.offset);
  }

  std::optional<size_t> sizeOf(cl_mem buffer) const override {
    const cl::Buffer memory = borrow(buffer);
    if (memory.getInfo<CL_MEM_CONTEXT>()() != queue.getInfo<CL_QUEUE_CONTEXT>()())
      return std::nullopt;
    return memory.getInfo<CL_MEM_SIZE>();
  }

  std::shared_ptr<_cl_mem> allocate(int64_t size) const override {
    const auto owner =
        std::make_shared<cl::Buffer>(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, size);
    return {owner, owner->get()};
  }

  void finish() const noexcept override { clFinish(queue()); }

  cl::CommandQueue queue;
};

} // namespace

std::unique_ptr<CallerQueue> adoptQueue(cl_command_queue queue) {
  auto adopted = std::make_unique<SharedQueue>(queue);
  if (adopted->queue.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    throw UsageError("the queue must run its commands in order");
  return adopted;
}

const cl::CommandQueue &handleOf(const CallerQueue &queue) {
  return static_cast<const SharedQueue &>(queue).queue;
}

} // namespace costream::runtime

#include "tests/runtime/LibraryRun.h"

#include "runtime/Library.h"
#include "runtime/opencl/DeviceChoice.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

namespace costream::runtime {
namespace {

constexpr size_t TokenSize = sizeof(uint32_t);
/// Where a chunk starts in its buffer.
constexpr size_t Offset = 12;

class Client {
public:
  Client(const Plan &plan, std::mt19937 &random, bool withQueue, const char *devices)
      : program_{.abi = COSTREAM_ABI, .functions = &libraryFunctions, .plan = &plan},
        random_(random) {
    if (withQueue) {
      const cl::Device device = chooseDevice(plan, "auto").device.handle;
      context_ = cl::Context(device);
      queue_ = cl::CommandQueue(context_, device);
    }
    const costream_options options{.device = withQueue ? nullptr : devices, .queue = queue_()};
    EXPECT_EQ(costream_create(&program_, &options, &instance_), COSTREAM_OK) << instance_->message;
    outputCount_ = std::ranges::count(plan.ports, false, &Port::isInput);
  }
  ~Client() { costream_destroy(instance_); }

  Outcome run(const std::vector<Tokens> &inputs) {
    outcome_ = {.outputs = std::vector<Tokens>(outputCount_)};
    costream_push(instance_, 0, inputs[0].data(), inputs[0].size() / 2);
    EXPECT_EQ(costream_reset(instance_), COSTREAM_OK);

    const size_t longest = random_() % 3 == 0 ? 5 : 200;
    std::vector<size_t> sent(inputs.size());
    auto isLeft = [&] { return !std::ranges::equal(sent, inputs, {}, {}, &Tokens::size); };
    while (outcome_.status == 0 && isLeft()) {
      const size_t port = random_() % inputs.size();
      const size_t count = std::min(random_() % longest, inputs[port].size() - sent[port]);
      const uint32_t *next = inputs[port].data() + std::exchange(sent[port], sent[port] + count);
      exchange(port, {next, next + count}, random_() % outputCount_, random_() % longest, false);
    }
    for (size_t port = 0; port < outputCount_; ++port)
      while (exchange(0, {}, port, 100, /*flushes=*/true) > 0) {
      }
    return outcome_;
  }

private:
  /// Moves a chunk's tokens from the host to a buffer, half of the time.
  template <typename Chunk>
  cl::Buffer mayUseBuffer(Chunk &chunk, const Tokens &tokens) {
    if (!queue_() || tokens.empty() || random_() % 2 == 0)
      return {};
    cl::Buffer buffer(context_, CL_MEM_READ_WRITE, Offset + tokens.size() * TokenSize);
    queue_.enqueueWriteBuffer(buffer, CL_FALSE, Offset, tokens.size() * TokenSize, tokens.data());
    chunk.tokens = nullptr;
    chunk.buffer = buffer();
    chunk.offset = Offset;
    return buffer;
  }

  size_t exchange(size_t from, const Tokens &tokens, size_t to, size_t capacity, bool flushes) {
    Tokens room(capacity);
    costream_input input{int(from), tokens.size(), tokens.data()};
    costream_output output{int(to), capacity, room.data()};
    const cl::Buffer source = mayUseBuffer(input, tokens);
    const cl::Buffer target = mayUseBuffer(output, room);

    EXPECT_EQ(costream_predict(instance_, &input, 1, &output, 1, flushes), COSTREAM_OK);
    const size_t predicted = std::min(output.count, capacity);
    const costream_status status = costream_process(instance_, &input, 1, &output, 1, flushes);
    if (status == COSTREAM_OK) {
      EXPECT_EQ(output.count, predicted);
    } else {
      EXPECT_EQ(status, COSTREAM_FAULT) << instance_->message;
      outcome_.status = 1;
    }
    if (target())
      queue_.enqueueReadBuffer(target, CL_TRUE, Offset, capacity * TokenSize, room.data());
    outcome_.outputs[to].insert(outcome_.outputs[to].end(), room.data(),
                                room.data() + output.count);
    outcome_.prints.append(instance_->prints, instance_->prints_size);
    return output.count;
  }

  costream_program program_;
  std::mt19937 &random_;
  cl::Context context_;
  cl::CommandQueue queue_;
  costream_instance *instance_ = nullptr;
  size_t outputCount_ = 0;
  Outcome outcome_;
};

} // namespace

Outcome runAsLibrary(const Plan &plan, const std::vector<Tokens> &inputs, std::mt19937 &random,
                     bool withQueue, const char *devices) {
  return Client(plan, random, withQueue, devices).run(inputs);
}

} // namespace costream::runtime

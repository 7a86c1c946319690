#include "runtime/Chunks.h"

#include "runtime/Topology.h"

#include <utility>

namespace costream::runtime {
namespace {

/// More than any memory holds, and far from overflowing a position in a stream. It catches a
/// negative count.
constexpr size_t MostChunkBytes = size_t{1} << 48;

} // namespace

Chunks::Chunks(const Plan &plan, const CallerQueue *queue) : plan_(plan), queue_(queue) {
  for (int32_t port = 0; port < std::ssize(plan.ports); ++port) {
    (plan.ports[port].isInput ? inputs_ : outputs_).push_back(port);
    ends_.emplace_back(queue_);
  }
  for (int32_t node = 0; node < std::ssize(plan.nodes); ++node)
    if (isPort(plan.nodes[node]))
      ends_[plan.nodes[node].index].node = node;
}

int32_t Chunks::claim(const std::vector<int32_t> &ports, int number, const char *direction) {
  if (number < 0 || number >= std::ssize(ports))
    throw UsageError(concat("there is no ", direction, " port ", number, "; the program has ",
                            ports.size(), ", numbered from 0"));
  const int32_t port = ports[number];
  if (std::exchange(ends_[port].isNamed, true))
    throw UsageError(concat("one call names the port '", plan_.ports[port].name, "' twice"));
  return port;
}

const Offer &Chunks::offerOf(const Call &call) {
  for (End &end : ends_) {
    end.isNamed = false;
    end.output = nullptr;
  }
  offer_.tokens.assign(ends_.size(), 0);
  offer_.iterations = 0;
  offer_.isLast = call.flushes;
  for (const costream_input &input : call.inputs) {
    const bool advances = input.port == COSTREAM_ITERATIONS;
    if (advances && !inputs_.empty())
      throw UsageError("this program's input drives it; push tokens instead of iterations");
    const int32_t port = advances ? -1 : claim(inputs_, input.port, "input");
    if (input.count > MostChunkBytes / (advances ? 1 : tokenSize(port)))
      throw UsageError(concat("a count of ", input.count, " is too large for one call"));
    (advances ? offer_.iterations : offer_.tokens[port]) += int64_t(input.count);
  }
  for (const costream_output &output : call.outputs)
    claim(outputs_, output.port, "output");
  return offer_;
}

void Chunks::predict(const Call &call, const Counts *fired) const {
  for (costream_output &output : call.outputs) {
    const int32_t port = outputs_[output.port];
    const End &end = ends_[port];
    output.count =
        end.backlog.size() / tokenSize(port) + (fired ? (*fired)[end.node] - end.given : 0);
  }
}

Place Chunks::placeOf(int32_t port, const void *tokens, _cl_mem *buffer, size_t offset,
                      size_t count) const {
  auto refuse = [&](const std::string &problem) {
    throw UsageError(concat("the chunk for the port '", plan_.ports[port].name, "' ", problem));
  };
  if (count > 0 && (tokens == nullptr) == (buffer == nullptr))
    refuse(tokens ? "has both a pointer and a buffer" : "has neither a pointer nor a buffer");
  if (tokens || count == 0)
    return {static_cast<std::byte *>(const_cast<void *>(tokens))};

  if (!queue_)
    refuse("is an OpenCL buffer, which needs a queue in the instance's options");
  const std::optional<size_t> found = queue_->sizeOf(buffer);
  if (!found)
    refuse("is a buffer of another context than the queue's");
  const size_t size = *found;
  if (offset > size || count > (size - offset) / tokenSize(port))
    refuse(concat("has ", count, " tokens from byte ", offset, ", but its buffer has ", size,
                  " bytes"));
  return {.buffer = buffer, .offset = int64_t(offset)};
}

void Chunks::open(const Call &call) {
  for (const costream_input &input : call.inputs)
    if (input.port != COSTREAM_ITERATIONS)
      ends_[inputs_[input.port]].next =
          placeOf(inputs_[input.port], input.tokens, input.buffer, input.offset, input.count);
  for (costream_output &output : call.outputs) {
    const int32_t port = outputs_[output.port];
    ends_[port].next = placeOf(port, output.tokens, output.buffer, output.offset, output.capacity);
    ends_[port].output = &output;
    ends_[port].touched = 0;
  }
  for (const int32_t port : outputs_) {
    Backlog &backlog = ends_[port].backlog;
    const auto [to, bytes] = fill(port, backlog.size() / tokenSize(port));
    backlog.take(ends_[port].copier, to, bytes);
  }
}

void Chunks::close() noexcept {
  if (queue_)
    queue_->finish();
}

void Chunks::restart() {
  for (End &end : ends_) {
    end.given = 0;
    end.backlog.clear();
  }
}

std::pair<Place, int64_t> Chunks::fill(int32_t port, int64_t count) {
  End &end = ends_[port];
  if (!end.output)
    return {};
  const size_t room =
      std::min(end.output->capacity - end.output->count, MostChunkBytes / tokenSize(port));
  const size_t taken = std::min<size_t>(count, room);
  end.output->count += taken;
  const int64_t bytes = int64_t(taken) * tokenSize(port);
  if (const int64_t start = end.next.offset; end.next.host && start + bytes > end.touched)
    end.touched = start + end.copier.touchAhead(end.next.host + start, bytes,
                                                int64_t(room) * tokenSize(port));
  return {std::exchange(end.next, end.next + bytes), bytes};
}

void Chunks::take(int32_t port, Place to, int64_t count) {
  Place &next = ends_[port].next;
  ends_[port].copier.copy(to, next, count * tokenSize(port));
  next = next + count * tokenSize(port);
}

void Chunks::give(int32_t port, Place from, int64_t count) {
  const auto [to, bytes] = fill(port, count);
  ends_[port].copier.copy(to, from, bytes);
  ends_[port].backlog.append(ends_[port].copier, from + bytes, count * tokenSize(port) - bytes);
  ends_[port].given += count;
}

} // namespace costream::runtime

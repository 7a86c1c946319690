#include "partition/Launches.h"

#include "partition/Cluster.h"
#include "partition/DeviceModel.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace costream {
namespace {

/// The terms above level `first` and up to `last` that something later uses.
std::vector<TermId> resultsOf(const Period &period, int32_t first, int32_t last) {
  std::vector<bool> isUsed(period.flow.size());
  for (auto [term, level] : llvm::zip(period.flow.terms, period.level))
    for (Use operand : term.operands())
      isUsed[operand.term] = isUsed[operand.term] || level > last;
  for (const Store &store : period.flow.stores)
    isUsed[store.value.term] = true;
  std::vector<TermId> results;
  for (TermId id = 0; id < period.flow.size(); ++id)
    if (isUsed[id] && period.level[id] > first && period.level[id] <= last)
      results.push_back(id);
  return results;
}

} // namespace

std::vector<Period> cutIntoLaunches(const Period &period) {
  std::vector<Period> launches;
  std::vector<int64_t> inputBytes(period.portBytes.begin(),
                                  period.portBytes.begin() + std::ssize(period.leads));
  llvm::DenseMap<TermId, Address> addresses;
  auto addLaunch = [&](std::vector<Store> stores, llvm::ArrayRef<int64_t> outputBytes) {
    Period &launch = launches.emplace_back(period);
    launch.flow.stores = std::move(stores);
    launch.portBytes = inputBytes;
    llvm::append_range(launch.portBytes, outputBytes);
    launch.leads.resize(inputBytes.size());
    for (auto [id, address] : addresses)
      launch.flow.terms[id] =
          Term::load(period.flow.terms[id].type, address.buffer, address.offset);
    compact(launch);
  };

  int32_t first = 0;
  for (auto [last, kind] : period.breaks) {
    if (kind != Period::Break::Launch)
      continue;
    const auto port = static_cast<int32_t>(inputBytes.size());
    const PackedTerms layout = packTerms(period, resultsOf(period, first, last), port);
    const auto bytes = static_cast<int64_t>(llvm::alignTo(layout.bytes, device::vectorBytes));
    addLaunch(layout.stores, bytes);
    inputBytes.push_back(bytes);
    for (const Store &store : layout.stores)
      addresses[store.value.term] = {port, store.offset};
    first = last;
  }
  std::vector<Store> stores = period.flow.stores;
  for (Store &store : stores)
    store.target += static_cast<int32_t>(launches.size());
  addLaunch(stores, llvm::ArrayRef<int64_t>(period.portBytes).drop_front(period.leads.size()));
  return launches;
}

} // namespace costream

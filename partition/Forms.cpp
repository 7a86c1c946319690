#include "partition/Forms.h"

#include "partition/DeviceModel.h"
#include "partition/IndexFormula.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <map>
#include <numeric>

namespace costream {
namespace {

/// Instances whose windows start at irregular words find them by a table in any order. So they are
/// dealt out one for each bank in turn, which spares a warp most of its conflicts.
void spreadOverBanks(Family &family) {
  constexpr int64_t manyLoads = 32;
  constexpr int64_t wordBytes = 4;
  const std::vector<Term> &terms = family.first.flow.terms;
  auto isLoad = [](const Term &term) { return term.kind == Term::Kind::Load; };
  if (llvm::count_if(terms, isLoad) < manyLoads)
    return;
  const Column starts = family.leaves[llvm::find_if(terms, isLoad) - terms.begin()];
  int64_t spacing = 0;
  for (int64_t start : starts)
    spacing = std::gcd(spacing, start - starts[0]);
  if (spacing != wordBytes || fitIndexFormula(starts))
    return;
  std::array<int, device::warpSize> taken{};
  std::vector<std::pair<int, size_t>> turns;
  for (size_t instance = 0; instance < starts.size(); ++instance)
    turns.emplace_back(taken[starts[instance] / wordBytes % device::warpSize]++, instance);
  llvm::sort(turns);
  for (Column &column : llvm::concat<Column>(family.leaves, family.stores))
    for (const Column old = column; auto [entry, turn] : llvm::zip(column, turns))
      entry = old[turn.second];
}

/// Lays out columns of constants so that a warp loads several at once from consecutive addresses.
class TableWriter {
public:
  /// Without `transposes`, the constants of one instance lie together, as the source has them.
  TableWriter(Bytes &tables, bool transposes)
      : tables_(tables), rowBytes_(device::vectorBytes * (transposes ? 1 : 16)) {}

  Column offsetsOf(Scalar type, const Column &constants) {
    auto [entry, isNew] = written_.try_emplace({type, constants});
    if (isNew) {
      auto [run, rows] = findRepetition(constants);
      int64_t first = claim(type, run, rows);
      for (int64_t instance = 0; instance < std::ssize(constants); ++instance) {
        int64_t offset = first + instance / run % rows * rowBytes_;
        Value{type, static_cast<uint64_t>(constants[instance])}.store(&tables_[offset]);
        entry->second.push_back(offset);
      }
    }
    return entry->second;
  }

private:
  /// The longest run and the fewest rows such that entry i depends only on i / run % rows.
  static std::pair<int64_t, int64_t> findRepetition(const Column &column) {
    int64_t count = std::ssize(column);
    int64_t run = count;
    for (int64_t index = 1; index < count; ++index)
      if (column[index] != column[index - 1])
        run = std::gcd(run, index);
    int64_t cycle = run;
    while (count % cycle != 0 || !std::equal(column.begin() + cycle, column.end(), column.begin()))
      cycle += run;
    return {run, cycle / run};
  }

  int64_t claim(Scalar type, int64_t run, int64_t rows) {
    auto &[next, end] = freeLanes_[{type, run, rows}];
    if (next == end) {
      next = static_cast<int64_t>(llvm::alignTo(tables_.size(), device::vectorBytes));
      end = next + rowBytes_;
      tables_.resize(next + rows * rowBytes_);
    }
    return std::exchange(next, next + sizeOf(type));
  }

  Bytes &tables_;
  int64_t rowBytes_;
  std::map<std::pair<Scalar, Column>, Column> written_;
  std::map<std::tuple<Scalar, int64_t, int64_t>, std::pair<int64_t, int64_t>> freeLanes_;
};

/// Gathers scalar accesses into the widest vectors that are aligned for every work-item.
class Vectoriser {
public:
  Vectoriser(const PhaseView &view, int64_t stepPeriods, bool isStore, const Settings &settings)
      : view_(view), stepPeriods_(stepPeriods), isStore_(isStore),
        widest_(settings.enables("packing") ? device::vectorBytes : 1) {}

  void add(TermId term, Scalar type, int32_t buffer, Column offsets) {
    int64_t first = offsets.front();
    for (int64_t &offset : offsets)
      offset -= first;
    runs_[{buffer, type, std::move(offsets)}].push_back({first, term});
  }

  std::vector<Access> finish() {
    for (auto &[run, members] : runs_) {
      int64_t size = std::gcd(widest_, stepPeriods_ * view_.buffers[run.buffer].periodBytes);
      for (int64_t spread : run.spread)
        size = std::gcd(size, spread);
      size = std::max<int64_t>(size, sizeOf(run.type));
      llvm::sort(members);
      for (llvm::ArrayRef<Member> rest = members; !rest.empty();) {
        int64_t start = rest.front().first / size * size;
        llvm::ArrayRef<Member> block = before(rest, start + size);
        cover(run, block, start, size);
        rest = rest.drop_front(block.size());
      }
    }
    return std::move(accesses_);
  }

private:
  /// Accesses that keep their distances from one instance to the next.
  struct Run {
    int32_t buffer;
    Scalar type;
    Column spread; ///< From the first instance.

    bool operator<(const Run &other) const {
      return std::tie(buffer, type, spread) < std::tie(other.buffer, other.type, other.spread);
    }
  };
  using Member = std::pair<int64_t, TermId>; ///< With its offset in the first instance.

  static llvm::ArrayRef<Member> before(llvm::ArrayRef<Member> members, int64_t end) {
    return members.take_while([end](Member member) { return member.first < end; });
  }

  /// A load may take lanes that it does not need; a store may not.
  void cover(const Run &run, llvm::ArrayRef<Member> members, int64_t start, int64_t size) {
    if (members.empty())
      return;
    int width = static_cast<int>(size) / sizeOf(run.type);
    llvm::ArrayRef<Member> low = before(members, start + size / 2);
    bool fits =
        isStore_ ? std::ssize(members) == width : !low.empty() && low.size() < members.size();
    if (width > 1 && !fits) {
      cover(run, low, start, size / 2);
      cover(run, members.drop_front(low.size()), start + size / 2, size / 2);
      return;
    }
    Access &access = accesses_.emplace_back(Access{run.buffer, run.type, width, {}, run.spread});
    for (int64_t &offset : access.offsets)
      offset += start;
    for (auto [offset, term] : members)
      access.lanes.push_back({static_cast<int>(offset - start) / sizeOf(run.type), term});
  }

  const PhaseView &view_;
  int64_t stepPeriods_;
  bool isStore_;
  int64_t widest_;
  std::map<Run, std::vector<Member>> runs_;
  std::vector<Access> accesses_;
};

Form makeForm(const PhaseView &view, const Family &family, int64_t stepPeriods,
              const Settings &settings, Bytes &tables) {
  TermOrder order = orderTerms(family.first);
  Dataflow flow = reorder(family.first.flow, order.terms);
  Form form{.instances = std::ssize(family.stores.front()),
            .arithmetic = device::costOf(flow),
            .registers = order.registers};

  TableWriter tableWriter(tables, settings.enables("transposing"));
  auto tablesBuffer = static_cast<int32_t>(view.period.portBytes.size());
  Vectoriser loads(view, stepPeriods, /*isStore=*/false, settings);
  for (TermId id = 0; id < flow.size(); ++id) {
    const Term &term = flow.terms[id];
    const Column &column = family.leaves[order.terms[id]];
    if (term.kind == Term::Kind::Load)
      loads.add(id, term.type, term.source, column);
    else if (term.kind == Term::Kind::Constant && varies(column))
      loads.add(id, term.type, tablesBuffer, tableWriter.offsetsOf(term.type, column));
  }
  form.loads = loads.finish();

  Vectoriser stores(view, stepPeriods, /*isStore=*/true, settings);
  for (auto [store, column] : llvm::zip(flow.stores, family.stores))
    stores.add(store.value.term, flow[store.value].type, store.target, column);
  form.stores = stores.finish();

  form.terms = std::move(flow.terms);
  for (int32_t index = 0; index < std::ssize(form.loads); ++index)
    for (Access::Lane lane : form.loads[index].lanes)
      form.terms[lane.term] = Term::load(form.loads[index].type, index, 0);
  return form;
}

} // namespace

std::vector<Form> findForms(const PhaseView &view, std::span<const StoreGroup> groups,
                            int64_t stepPeriods, const Settings &settings, Bytes &tables) {
  std::vector<Form> forms;
  for (Family &family : findFamilies(view, groups, stepPeriods)) {
    if (settings.enables("padding"))
      spreadOverBanks(family);
    forms.push_back(makeForm(view, family, stepPeriods, settings, tables));
  }
  return forms;
}

} // namespace costream

// The spectrum of a block is its polynomial at the roots of z^b = i. For real polynomials that is
// as good as a product modulo z^2b + 1, whose upper half is the imaginary part; and unlike the
// usual real transform it has no special first bin, so all bins share their code.
#include "partition/Spectra.h"

#include "partition/LongSums.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>
#include <complex>
#include <numbers>

namespace costream {
namespace {

using Number = std::complex<double>;

constexpr int64_t maxTerms = 600'000;

/// A phase of more layers has too few work-items for the phases around it.
constexpr int32_t layersPerPhase = 4;
/// Turning the results by this angle leaves no real part unused, so that all clusters are alike.
constexpr double tilt = std::numbers::pi / 4;

/// Butterfly number `node`, in heap order, splits z^2n - r^2 into z^n - r and z^n + r. Gives r.
Number rootOf(size_t node) {
  double angle = std::numbers::pi / 4;
  for (int bit = static_cast<int>(std::bit_width(node)) - 2; bit >= 0; --bit)
    angle = (angle + (node >> bit & 1 ? std::numbers::pi : 0)) / 2;
  return std::polar(1.0, angle);
}

/// Calls `butterfly` with each pair of `values` that lie `half` apart, and their root.
template <typename Element, typename Butterfly>
void forEachPair(std::vector<Element> &values, size_t half, Butterfly butterfly) {
  for (size_t start = 0; start < values.size(); start += 2 * half) {
    const Number root = rootOf((values.size() + start) / (2 * half));
    for (size_t low = start; low < start + half; ++low)
      butterfly(values[low], values[low + half], root);
  }
}

/// The spectrum of the weights that take block `block` to the first block's results.
std::vector<Number> spectrumOf(const Taps &taps, int64_t block, int64_t size) {
  auto weight = [&](int64_t power) {
    return power == 0 ? 0 : taps.weights[(block + 1) * size - power - taps.firstShift];
  };
  std::vector<Number> bins;
  for (int64_t power = 0; power < size; ++power)
    bins.push_back(Number(weight(power), weight(power + size)) *
                   std::polar(1 / static_cast<double>(size), tilt));
  for (size_t half = size / 2; half > 0; half /= 2)
    forEachPair(bins, half, [](Number &low, Number &high, Number root) {
      std::tie(low, high) = std::pair(low + root * high, low - root * high);
    });
  return bins;
}

class Convolver {
public:
  Convolver(const Period &period, const LongSums &sums, int64_t size)
      : old_(period), sums_(sums), size_(size), layers_(std::countr_zero<uint64_t>(size)),
        copies_(period.flow.size()) {}

  std::optional<Period> run() {
    const std::vector<bool> needed = findNeededTerms();
    for (TermId id = 0; id < old_.flow.size(); ++id) {
      if (!needed[id] || old_.flow.terms[id].kind == Term::Kind::Clock)
        continue;
      builder_.origin = old_.flow.terms[id].origin;
      if (sums_.contains(id))
        convolve(id);
      else
        repeat(id);
      if (builder_.flow.size() > maxTerms)
        return std::nullopt;
    }
    for (int64_t index = 0; index < size_; ++index)
      for (const Store &store : old_.flow.stores)
        builder_.flow.stores.push_back({copyOf(store.value, index), store.target,
                                        store.offset + index * old_.portBytes[store.target]});
    new_.flow = std::move(builder_.flow);
    new_.tables = old_.tables;
    new_.leads = old_.leads;
    for (int64_t bytes : old_.portBytes)
      new_.portBytes.push_back(bytes * size_);
    compact(new_);
    return std::move(new_);
  }

private:
  struct Complex {
    Use real;
    Use imaginary;
  };
  using Spectrum = std::vector<Complex>;

  std::vector<bool> findNeededTerms() const {
    std::vector<bool> needed(old_.flow.size());
    for (const Store &store : old_.flow.stores)
      needed[store.value.term] = true;
    for (TermId id = old_.flow.size() - 1; id >= 0; --id) {
      if (auto sum = sums_.find(id); sum != sums_.end()) {
        for (const Taps &taps : sum->second.taps)
          needed[taps.term] = true;
        for (Weighted part : sum->second.rest)
          needed[part.value.term] = true;
      } else if (needed[id]) {
        for (Use operand : old_.flow.terms[id].operands())
          needed[operand.term] = true;
      }
    }
    return needed;
  }

  /// `use` in period `index` of the block. The clock takes arithmetic, which cannot be at the level
  /// of a leaf, so each user computes its own.
  Use copyOf(Use use, int64_t index) {
    index += use.shift;
    if (const Term &term = old_.flow[use]; term.kind == Term::Kind::Clock)
      return clockOf(term, index);
    return copies_[use.term][index & (size_ - 1)].later(index >> layers_);
  }

  /// Each old level has room below it for two transforms and the two levels between them.
  int32_t levelOf(TermId id) const { return old_.level[id] * (2 * layers_ + 3); }

  void endLevel(int32_t level) {
    new_.level.resize(builder_.flow.size(), level);
    new_.position.resize(builder_.flow.size());
  }

  void endLevel(int32_t level, const Spectrum &spectrum) {
    endLevel(level);
    for (const Complex &bin : spectrum)
      for (Use part : {bin.real, bin.imaginary})
        new_.position[part.term] = ++lastPosition_;
  }

  /// Tokens keep their order in the stream.
  void addCopy(TermId id, Use copy) {
    endLevel(levelOf(id));
    new_.position[copy.term] = static_cast<int32_t>(copies_[id].size());
    copies_[id].push_back(copy);
  }

  Use clockOf(Term clock, int64_t index) {
    const Use block = builder_.apply(Op::Multiply, builder_.clock(), size_);
    const Use period = builder_.apply(Op::Add, block, index + clock.offset());
    return clock.type == Scalar::I64
               ? period
               : builder_.convert(clock.type, builder_.apply(Op::Min, period, 1 << 30));
  }

  void repeat(TermId id) {
    for (int64_t index = 0; index < size_; ++index) {
      Term term = old_.flow.terms[id];
      for (Use &operand : term.operands())
        operand = copyOf(operand, index);
      if (term.kind == Term::Kind::Load)
        term.payload += index * old_.portBytes[term.source];
      addCopy(id, term.kind == Term::Kind::Constant ? builder_.constant(term.value())
                                                    : builder_.flow.add(term));
    }
  }

  Use number(double value) { return builder_.constant(Value::ofReal(type_, value)); }

  /// `sum + value * factor`.
  Complex addProduct(Complex sum, Complex value, Number factor) {
    auto add = [&](Use to, Use a, Use b) { return builder_.apply(Op::Fma, type_, {a, b, to}); };
    const Use real = number(factor.real());
    const Use imaginary = number(factor.imag());
    const Use negated = builder_.apply(Op::Negate, type_, value.imaginary);
    return {add(add(sum.real, value.real, real), negated, imaginary),
            add(add(sum.imaginary, value.imaginary, real), value.real, imaginary)};
  }

  Complex product(Complex value, Number factor) {
    return addProduct({number(0), number(0)}, value, factor);
  }

  Complex combine(Op op, Complex a, Complex b) {
    return {builder_.apply(op, a.real, b.real), builder_.apply(op, a.imaginary, b.imaginary)};
  }

  /// Its last layer is at `level`.
  const Spectrum &transformed(TermId term, int32_t level) {
    auto [entry, isNew] = spectra_.try_emplace({term, type_, level});
    Spectrum &bins = entry->second;
    if (!isNew)
      return bins;
    for (Use value : copies_[term])
      bins.push_back({builder_.convert(type_, value), number(0)});
    for (int32_t layer = layers_ - 1; layer >= 0; --layer) {
      forEachPair(bins, size_t{1} << layer, [&](Complex &low, Complex &high, Number root) {
        const Complex turned = product(high, root);
        high = combine(Op::Subtract, low, turned);
        low = combine(Op::Add, low, turned);
      });
      endLevel(level - layer, bins);
    }
    return bins;
  }

  /// Its first layer is at `level`.
  void transformBack(Spectrum &bins, int32_t level) {
    for (int32_t layer = 0; layer < layers_; ++layer) {
      forEachPair(bins, size_t{1} << layer, [&](Complex &low, Complex &high, Number root) {
        const Complex difference = combine(Op::Subtract, low, high);
        low = combine(Op::Add, low, high);
        high = product(difference, std::conj(root));
      });
      endLevel(level + layer, bins);
    }
  }

  /// What period `index` takes from outside the common blocks.
  LinearForm endsOf(const LongSum &sum, int64_t index) {
    LinearForm form;
    for (const Taps &taps : sum.taps) {
      const auto [first, end] = taps.commonBlocks(size_);
      for (int64_t tap = 0; tap < std::ssize(taps.weights); ++tap)
        if (const int64_t at = index + taps.firstShift + tap;
            at < first * size_ || at >= end * size_)
          form.push_back({copyOf({taps.term}, at), taps.weights[tap]});
    }
    return form;
  }

  void addProducts(Spectrum &sums, const Taps &taps, const Spectrum &input) {
    const auto [first, end] = taps.commonBlocks(size_);
    for (int64_t block = first; block < end; ++block) {
      const std::vector<Number> factors = spectrumOf(taps, block, size_);
      for (auto [sum, bin, factor] : llvm::zip(sums, input, factors))
        sum = addProduct(sum, {bin.real.later(block), bin.imaginary.later(block)}, factor);
    }
  }

  void convolve(TermId root) {
    const LongSum &sum = sums_.at(root);
    type_ = old_.flow.terms[root].type;
    const int32_t products = levelOf(root) - layers_ - 1;
    const int32_t ends = products - 1;
    const int32_t spectra = ends - 1;
    // The spectra of a whole window would not fit in a tile.
    new_.breaks[spectra] = Period::Break::Launch;
    new_.breaks[ends] = new_.breaks[products] = Period::Break::Phase;
    if (layers_ > layersPerPhase)
      new_.breaks[spectra - layers_ / 2] = new_.breaks[products + layers_ / 2] =
          Period::Break::Phase;

    for (const Taps &taps : sum.taps)
      transformed(taps.term, spectra);
    std::vector<Use> plain;
    for (int64_t index = 0; index < size_; ++index) {
      LinearForm form = endsOf(sum, index);
      for (Weighted &part : form)
        part.value = builder_.convert(type_, part.value);
      plain.push_back(buildSum(builder_, type_, form));
      endLevel(ends);
      new_.position[plain.back().term] = ++lastPosition_;
    }
    Spectrum bins(size_, {number(0), number(0)});
    for (const Taps &taps : sum.taps)
      addProducts(bins, taps, transformed(taps.term, spectra));
    endLevel(products, bins);
    transformBack(bins, products + 1);

    for (int64_t index = 0; index < size_; ++index) {
      LinearForm form{{plain[index], 1},
                      {bins[index].imaginary, std::cos(tilt)},
                      {bins[index].real, -std::sin(tilt)}};
      for (Weighted part : sum.rest)
        form.push_back({copyOf(part.value, index), part.weight});
      addCopy(root, buildSum(builder_, type_, form));
    }
  }

  const Period &old_;
  const LongSums &sums_;
  int64_t size_;
  int32_t layers_;
  Scalar type_ = Scalar::F32; ///< Of the sum in hand.

  Period new_;
  DataflowBuilder builder_;
  std::vector<std::vector<Use>> copies_; ///< By old term and period of the block.
  std::map<std::tuple<TermId, Scalar, int32_t>, Spectrum> spectra_;
  int32_t lastPosition_ = static_cast<int32_t>(size_); ///< Past those of `addCopy`.
};

} // namespace

std::optional<SpectralPeriod> convolveBySpectra(const Period &period) {
  const LongSums sums = findLongSums(period);
  const int64_t size = chooseBlockSize(period, sums);
  std::optional<Period> result = size > 0 ? Convolver(period, sums, size).run() : std::nullopt;
  if (!result)
    return std::nullopt;
  return SpectralPeriod{std::move(*result), size};
}

} // namespace costream

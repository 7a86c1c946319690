"""The benchmarks in NumPy and SciPy, for one_core.py.

Each is a chain of stages over a stream of pieces, so that its temporaries stay in cache. NumPy's
filters are products with banded matrices, since BLAS is by far its fastest arithmetic.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import scipy.fft
from scipy import ndimage, signal

import suite
from suite import Array

Function = Callable[[Array], Array]
Stage = Callable[[Iterable[Array]], Iterable[Array]]
#: The stages of each peer, by its library and its method.
Peers = dict[tuple[str, str], list[Stage]]
MakeFir = Callable[[Array, int], Stage]


def run(stages: list[Stage], x: Array, piece: int) -> Iterable[Array]:
    pieces: Iterable[Array] = (x[start : start + piece] for start in range(0, len(x), piece))
    for stage in stages:
        pieces = stage(pieces)
    return pieces


def each(function: Function) -> Stage:
    return partial(map, function)


def delay(count: int) -> Stage:
    return partial(chain, [np.zeros(count, "f4")])


def framed(function: Function, window: int, hop: int) -> Stage:
    """Calls `function` on runs of whole windows, and carries the rest over to the next piece."""

    def stage(pieces: Iterable[Array]) -> Iterator[Array]:
        rest: Array = np.zeros(0)
        for piece in pieces:
            rest = np.concatenate([rest, piece]) if len(rest) else piece
            if len(rest) >= window:
                last = (len(rest) - window) // hop * hop
                yield function(rest[: last + window]).ravel()
                rest = rest[last + hop :]

    return stage


def windows(x: Array, window: int, hop: int) -> Array:
    """As sliding_window_view, whose checks cost as much as filtering thousands of tokens."""
    shape = ((len(x) - window) // hop + 1, window)
    return np.ndarray(shape, x.dtype, x, strides=(hop * x.itemsize, x.itemsize))


def band(kernel: Array, hop: int, firings: int) -> Array:
    """The matrix that does several firings of `window @ kernel`, each `hop` after the last."""
    margins = [(i * hop, (firings - 1 - i) * hop) for i in range(firings)]
    return np.hstack([np.pad(kernel, [margin, (0, 0)]) for margin in margins]).astype("f4")


def linear(kernel: Array, hop: int, firings: int) -> Stage:
    matrix, stride = band(kernel, hop, firings), hop * firings
    # BLAS takes no rows that overlap, and rows this far apart do not.
    apart = -(-len(matrix) // stride)

    def apply(x: Array) -> Array:
        rows = windows(x, len(matrix), stride)
        y = np.empty((len(rows), matrix.shape[1]), "f4")
        for first in range(apart):
            np.matmul(rows[first::apart], matrix, out=y[first::apart])
        return y

    return framed(apply, len(matrix), stride)


def blas_fir(taps: Array, step: int) -> Stage:
    return linear(taps[:, None], step, 32 if step == 1 else 8)


def decimator(taps: Array, step: int) -> Function:
    pad = -(len(taps) - 1) % step
    weights = np.pad(taps[::-1], (pad, 0)).astype("c8" if np.iscomplexobj(taps) else "f4")
    start = (len(weights) - 1) // step
    return lambda x: signal.upfirdn(weights, x, down=step)[start:][
        : (len(x) - len(taps)) // step + 1
    ]


def signal_fir(taps: Array, step: int) -> Stage:
    if step > 1:
        return framed(decimator(taps, step), len(taps), step)
    weights = taps[::-1].astype("f4")
    return framed(lambda x: signal.oaconvolve(x, weights, "valid"), len(taps), 1)


def with_filters(build: Callable[[MakeFir], list[Stage]]) -> Peers:
    return {("NumPy", "matmul"): build(blas_fir), ("SciPy", "signal"): build(signal_fir)}


def with_transforms(build: Callable[[Function], list[Stage]]) -> Peers:
    return {("NumPy", "fft"): build(np.fft.fft), ("SciPy", "fft"): build(scipy.fft.fft)}


def fir() -> Peers:
    return with_filters(lambda make: [make(suite.lowpass(64, 0.1), 1)])


def fmradio() -> Peers:
    return with_filters(
        lambda make: [
            make(suite.lowpass(64, 0.08), 5),
            framed(lambda y: np.arctan(y[:-1] * y[1:]), 2, 1),
            make(3 * suite.equaliser_taps(), 1),
        ]
    )


def filterbank() -> Peers:
    taps = np.stack([suite.band_taps(i) for i in range(8)])
    # Eight outputs read five rows of kept tokens, each band through every eighth tap.
    padded = np.pad(taps.T, [(8, 8), (0, 0)])
    synthesis = np.stack([padded[8 - phase :: 8][:5].ravel() for phase in range(8)], axis=1)
    clip = each(lambda y: np.maximum(np.minimum(y, 0.25, out=y), -0.25, out=y))
    analyses, backward = [decimator(h, 8) for h in taps], taps[:, ::-1].astype("f4")

    def with_upfirdn(x: Array) -> Array:
        kept = [analyse(x).clip(-0.25, 0.25) for analyse in analyses]
        total = np.sum([signal.upfirdn(h, y, 8) for h, y in zip(backward, kept, strict=True)], 0)
        return total[31 : 8 * len(kept[0]) - 1]

    return {
        ("NumPy", "matmul"): [linear(taps.T, 8, 2), clip, linear(synthesis, 8, 2)],
        ("SciPy", "upfirdn"): [framed(with_upfirdn, 64, 8)],
    }


def fft() -> Peers:
    return with_transforms(
        lambda transform: [
            each(lambda x: transform(x.view("c8").reshape(-1, 256)).astype("c8", copy=False)),
            each(lambda bins: bins.view("f4")),
        ]
    )


def spectrum() -> Peers:
    taper = np.repeat(suite.HANN / np.sqrt(8), 2).astype("f4")

    def average(transform: Function, x: Array) -> Array:
        bins = transform((windows(x.astype("f4"), 2048, 1024) * taper).view("c8"))
        parts = bins.astype("c8", copy=False).view("f4").reshape(-1, 8, 2048)
        squares = np.einsum("afk,afk->ak", parts, parts)
        return squares[:, ::2] + squares[:, 1::2]

    return with_transforms(lambda f: [framed(partial(average, f), 9 * 1024, 8 * 1024)])


def dct() -> Peers:
    both = suite.dct(np.eye(64).ravel()).reshape(64, 64).astype("f4")
    return {
        ("NumPy", "matmul"): [each(lambda x: x.reshape(-1, 64) @ both)],
        ("SciPy", "dctn"): [
            each(lambda x: scipy.fft.dctn(x.reshape(-1, 8, 8), axes=(1, 2), norm="ortho"))
        ],
    }


def sort() -> Peers:
    def network(x: Array) -> Array:
        keys = x.reshape(-1, 32).T.copy()
        spare = np.empty_like(keys)
        for level in range(5):
            for step in range(level, -1, -1):
                pairs, to = (a.reshape(-1, 2, 1 << step, keys.shape[1]) for a in (keys, spare))
                order = -1 if step == level else 1
                np.minimum(pairs[:, 0], pairs[:, 1, ::order], out=to[:, 0])
                np.maximum(pairs[:, 0], pairs[:, 1, ::order], out=to[:, 1, ::order])
                keys, spare = spare, keys
        return keys.T.copy()

    return {
        ("NumPy", "sort"): [each(lambda x: np.sort(x.reshape(-1, 32)))],
        ("NumPy", "network"): [each(network)],
    }


def iir() -> Peers:
    sections, taps = np.array(suite.SECTIONS, "f4"), suite.iir_taps()

    def recurse(pieces: Iterable[Array]) -> Iterator[Array]:
        state = np.zeros((len(sections), 2), "f4")
        for piece in pieces:
            y, state = signal.sosfilt(sections, piece, zi=state)
            yield y

    return {
        ("NumPy", "matmul"): [delay(len(taps) - 1), blas_fir(taps[::-1], 1)],
        ("SciPy", "sosfilt"): [recurse],
    }


def downconvert() -> Peers:
    taps, turn = suite.tuned_taps(), suite.OSCILLATOR[::8].astype("c8")
    on_pairs = suite.to_pairs(np.outer(taps, [1, 1j])).reshape(-1, 2)
    widen = each(lambda x: x.astype("f4"))
    rotate = framed(lambda y: (y.view("c8").reshape(-1, 128) * turn).view("f4"), 256, 256)
    narrow = decimator(taps, 8)
    return {
        ("NumPy", "matmul"): [widen, linear(on_pairs, 16, 4), rotate],
        ("SciPy", "upfirdn"): [
            widen,
            framed(lambda x: narrow(x.view("c8")).view("f4"), 192, 16),
            rotate,
        ],
    }


def beamformer() -> Peers:
    taps = np.pad(np.repeat(suite.CHANNEL_TAPS, 2, axis=0), [(0, 0), (0, 1)])[:, ::-1].astype("f4")
    older, newer = np.split(np.stack([band(h[:, None], 1, 16) for h in taps]), 2, axis=1)
    steering = suite.REAL_STEERING.T.astype("f4")

    def with_blas(planes: Array) -> Array:
        rows = planes.reshape(24, -1, 16)
        filtered = rows[:, :-1] @ older
        filtered += rows[:, 1:] @ newer
        return filtered.reshape(24, -1)

    def with_ndimage(planes: Array) -> Array:
        return np.stack(list(map(ndimage.correlate1d, planes, taps)))[:, 8:-8]

    def power(filters: Function, x: Array) -> Array:
        squares = np.square(steering @ filters(x.reshape(-1, 24).T.copy()))
        return (squares[:4] + squares[4:]).T

    return {
        name: [delay(16 * 24), framed(partial(power, filters), 32 * 24, 16 * 24)]
        for name, filters in [
            (("NumPy", "matmul"), with_blas),
            (("SciPy", "ndimage"), with_ndimage),
        ]
    }


def cipher() -> Peers:
    keys = list(suite.round_keys())

    def in_place(x: Array) -> Array:
        a, b = x[::2].copy(), x[1::2].copy()
        mix, low = np.empty_like(a), np.empty_like(a)
        for key in chain.from_iterable(keys):
            np.left_shift(b, 4, out=mix)
            mix ^= np.right_shift(b, 5, out=low)
            mix += b
            mix ^= key
            a += mix
            a, b = b, a
        return np.stack([a, b], axis=1)

    return {("NumPy", "in place"): [each(in_place)]}


def matmul() -> Peers:
    return {
        ("NumPy", "matmul"): [each(lambda x: np.matmul(*suite.blocks(x, 2, 32, 32).swapaxes(0, 1)))]
    }


def edges() -> Peers:
    width = 1920

    def smooth(p: Array, step: int) -> Array:
        pairs = p[:-step] + p[step:]
        return pairs[:-step] + pairs[step:]

    def separable(x: Array) -> Array:
        p = smooth(smooth(x.astype("i2"), 1), width)
        p >>= 4
        total = np.abs(smooth(p[2:] - p[:-2], width))
        total += np.abs(smooth(p[2 * width :] - p[: -2 * width], 1))
        # np.minimum is vectorised only between two arrays.
        return np.minimum(total, np.full_like(total, 255), out=total).astype("u1")

    return {("NumPy", "16-bit"): [framed(separable, 4 * width + 5, 1)]}


def agc() -> Peers:
    def level(pieces: Iterable[Array]) -> Iterator[Array]:
        gain = 1.0
        for piece in pieces:
            levelled = []
            for x in piece.tolist():
                levelled.append(y := x * gain)
                gain += 0.01 * (0.5 - abs(y))
            yield np.array(levelled, "f4")

    narrow, smooth = suite.lowpass(128, 0.03), suite.lowpass(64, 0.2)
    return with_filters(lambda make: [make(narrow, 16), make(narrow, 16), level, make(smooth, 1)])

"""The benchmarks that GNU Radio has blocks for, as flow graphs, for one_core.py."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from gnuradio import analog, blocks, gr
from gnuradio import fft as transforms
from gnuradio import filter as filters
from scipy import signal

import suite
from commands import call
from suite import Array

#: A block, or a block and the number of one of its ports.
Port: TypeAlias = Any

VERSION: str = gr.version()
#: Parts of the names of the VOLK kernels that these blocks call.
KERNELS = ["dot_prod_32f", "multiply_32f", "x2_add_32f", "16i_s32f_convert", "magnitude_squared"]
#: fft_filter's transform is twice the power of two above its taps, so this many waste the least.
FFT_TAPS = 257

# Otherwise each buffer's size is logged to standard output.
gr.logging().set_default_level(gr.log_levels.warn)


def profile_kernels(folder: Path) -> None:
    """Has VOLK time its kernels, and use the fastest. The user's own profile is left alone."""
    os.environ["VOLK_CONFIGPATH"] = str(folder)
    (folder / "volk").mkdir()
    for name in KERNELS:
        call("volk_profile", "-u", "-p", folder / "volk", "-R", name, "-v", "256", "-i", "20000")
    # VOLK 2.5 may pick an aligned kernel for unaligned data, which crashes. Its default is safe.
    profile = folder / "volk" / "volk_config"
    choices = profile.read_text().splitlines(keepends=True)
    profile.write_text("".join(line for line in choices if not line.split()[-1].startswith("a_")))


class Graph:
    """A flow graph that reads a file. `buffer` is the bytes on each of its edges."""

    def __init__(self, source: Path, buffer: int) -> None:
        self.top, self.source, self.buffer = gr.top_block(), source, buffer

    def read(self, size: int) -> Port:
        return self.chain(blocks.file_source(size, str(self.source)))

    def chain(self, *ports: Port) -> Port:
        for block in ports:
            if not isinstance(block, tuple) and block.output_signature().max_streams():
                size = block.output_signature().sizeof_stream_item(0)
                block.set_min_output_buffer(self.buffer // size)
        if len(ports) > 1:
            self.top.connect(*ports)
        return ports[-1]

    def join(self, branches: list[Port], block: Port) -> Port:
        for number, branch in enumerate(branches):
            self.chain(branch, (block, number))
        return self.chain(block)

    def run(self, end: Port, output: Path | None) -> None:
        size = end.output_signature().sizeof_stream_item(0)
        sink = blocks.file_sink(size, str(output)) if output else blocks.null_sink(size)
        self.chain(end, sink)
        self.top.run()
        if output:
            sink.close()


#: Builds a graph, and returns its last block.
Build = Callable[[Graph], Port]
#: Each peer by its method.
Peers = dict[str, Build]


def sliding(method: str, taps: Array, step: int = 1) -> list[Port]:
    """The blocks for suite.slide. GNU Radio's filters start on zeros, whose outputs are dropped."""
    weights = np.pad(taps[::-1], (-(len(taps) - 1) % step, 0))
    size = 8 if np.iscomplexobj(taps) else 4
    return [convolve(method, weights, step), blocks.skiphead(size, (len(weights) - 1) // step)]


def convolve(method: str, taps: Array, step: int = 1) -> Port:
    if method == "fft_filter":
        taps = np.pad(taps, (0, FFT_TAPS - len(taps)))
    types = "ccc" if np.iscomplexobj(taps) else "fff"
    return getattr(filters, f"{method}_{types}")(step, taps.tolist())


def with_filters(build: Callable[[str, Graph], Port]) -> Peers:
    return {method: partial(build, method) for method in ("fir_filter", "fft_filter")}


def fir() -> Peers:
    return with_filters(lambda how, g: g.chain(g.read(4), *sliding(how, suite.lowpass(64, 0.1))))


def fmradio() -> Peers:
    def build(method: str, g: Graph) -> Port:
        front = g.chain(g.read(4), *sliding(method, suite.lowpass(64, 0.08), 5))
        product = g.join([front, g.chain(front, blocks.skiphead(4, 1))], blocks.multiply_ff())
        equaliser = sliding("fft_filter", 3 * suite.equaliser_taps())
        return g.chain(product, blocks.transcendental("atan", "float"), *equaliser)

    return with_filters(build)


def filterbank() -> Peers:
    def build(g: Graph) -> Port:
        source, bands = g.read(4), []
        for taps in map(suite.band_taps, range(8)):
            kept = g.chain(source, *sliding("fir_filter", taps, 8), analog.rail_ff(-0.25, 0.25))
            bands.append(g.chain(kept, filters.interp_fir_filter_fff(8, taps[::-1].tolist())))
        return g.chain(g.join(bands, blocks.add_ff()), blocks.skiphead(4, 31))

    return {"fir_filter": build}


def fft() -> Peers:
    return {"fft": lambda g: g.chain(g.read(8 * 256), transforms.fft_vcc(256, True, []))}


def spectrum() -> Peers:
    def build(g: Graph) -> Port:
        source = g.chain(g.read(4), blocks.interleaved_short_to_complex(True))
        even_and_odd_frames = [
            g.chain(
                start,
                blocks.stream_to_vector(8, 1024),
                transforms.fft_vcc(1024, True, (suite.HANN / np.sqrt(8)).tolist()),
                blocks.complex_to_mag_squared(1024),
                blocks.integrate_ff(4, 1024),
            )
            for start in (source, g.chain(source, blocks.skiphead(8, 512)))
        ]
        return g.join(even_and_odd_frames, blocks.add_ff(1024))

    return {"fft": build}


def iir() -> Peers:
    forward, back = signal.sos2tf(suite.SECTIONS)
    return {
        "iir_filter": lambda g: g.chain(g.read(4), filters.iir_filter_ffd(forward, back, False)),
        "fft_filter": lambda g: g.chain(g.read(4), convolve("fft_filter", suite.iir_taps())),
    }


def downconvert() -> Peers:
    def build(method: str, g: Graph) -> Port:
        widen = blocks.interleaved_short_to_complex(True)
        narrow = g.chain(g.read(4), widen, *sliding(method, suite.tuned_taps(), 8))
        turn = blocks.vector_source_c(suite.OSCILLATOR[::8].tolist(), True)
        return g.join([narrow, turn], blocks.multiply_cc())

    return with_filters(build)


def beamformer() -> Peers:
    def build(g: Graph) -> Port:
        split = g.chain(g.read(8 * 12), blocks.vector_to_streams(8, 12))
        channels = [
            g.chain((split, channel), filters.fir_filter_ccf(1, taps.tolist()))
            for channel, taps in enumerate(suite.CHANNEL_TAPS)
        ]
        beams = g.join(channels, blocks.multiply_matrix_cc(suite.STEERING.T.tolist()))
        powers = [g.chain((beams, beam), blocks.complex_to_mag_squared()) for beam in range(4)]
        return g.join(powers, blocks.streams_to_vector(4, 4))

    return {"fir_filter": build}


def agc() -> Peers:
    def build(method: str, g: Graph) -> Port:
        narrow = [
            block for _ in range(2) for block in sliding(method, suite.lowpass(128, 0.03), 16)
        ]
        level = analog.agc_ff(0.01, 0.5, 1)
        return g.chain(g.read(4), *narrow, level, *sliding("fir_filter", suite.lowpass(64, 0.2)))

    return with_filters(build)

// The decisions that make kernels fast, held loosely enough for the cost model to be tuned.

#include "partition/DeviceModel.h"
#include "partition/Partition.h"
#include "partition/Tiling.h"
#include "tests/Source.h"
#include "transform/FoldInit.h"
#include "transform/LocaliseScratch.h"

#include <gtest/gtest.h>

namespace costream {
namespace {

std::string example(const std::string &name) {
  return fmt::format("#include \"{}/examples/{}.cos\"\n", COSTREAM_SOURCE_DIR, name);
}

/// The shape of a program that must be one tiled kernel between two ports.
Tiling soleKernel(const std::string &text, const Settings &settings = {}) {
  const Source source(text);
  const std::vector<Region> regions =
      partition(localiseScratch(foldInit(source.graph)), source.rates, settings).regions;
  if (regions.size() != 3 || !regions[1].tiling)
    throw std::runtime_error("not one tiled kernel: " + text);
  EXPECT_LE(regions[1].tiling->localBytes, 32 << 10) << text;
  EXPECT_EQ(regions[1].tiling->groupSize % device::warpSize, 0) << text;
  return *regions[1].tiling;
}

/// Halos included.
double operationsPerOutputWord(const Tiling &tiling) {
  double operations = 0;
  for (const Phase &phase : tiling.phases)
    for (const Form &form : phase.forms)
      operations += form.arithmetic * static_cast<double>(form.items);
  return 4 * operations / static_cast<double>(tiling.periods * tiling.buffers[1].periodBytes);
}

TEST(Shape, ASortingNetworkIsOneKernel) { EXPECT_LE(soleKernel(example("sort")).phases.size(), 2); }

TEST(Shape, AnFftKeepsSeveralLevelsInRegisters) {
  EXPECT_LE(soleKernel(example("fft")).phases.size(), 3);
}

TEST(Shape, FiringsOfAFilterShareAStagedWindow) {
  const Tiling tiling = soleKernel(example("fir"));
  EXPECT_TRUE(tiling.buffers[0].isLocal);
  EXPECT_GE(tiling.phases[0].stepPeriods, 4);
}

TEST(Shape, OperatorsWithStateFuseWithTheirNeighbours) {
  for (const char *name : {"iir", "downconvert", "beamformer"})
    EXPECT_GT(soleKernel(example(name)).periods, 1) << name;
}

TEST(Shape, PowersAreSummedBesideTheirTransforms) {
  EXPECT_LE(soleKernel(example("spectrum")).phases.size(), 3);
}

TEST(Shape, TheBandsOfAnEqualiserMerge) {
  // Its 20 filters of 64 taps alone take 1,280 multiply-adds as they are written.
  EXPECT_LT(operationsPerOutputWord(soleKernel(example("fmradio"))), 400);
}

TEST(Shape, AResamplerComputesOnlyItsOwnPhases) {
  // As it is written, it takes 160 x 2,561 multiply-adds for each token out.
  EXPECT_LT(operationsPerOutputWord(soleKernel(
                fmt::format("#define T float\n#define SUM float\n#define UP 147\n#define DOWN 160\n"
                            "#define TAPS 2561\n#include \"{}/bench/sweeps/filter.cos\"\n",
                            COSTREAM_SOURCE_DIR))),
            40);
}

TEST(Shape, AnOscillatorOfAThousandStepsBecomesConstants) {
  for (const char *step : {"(n + 137) % 1024", "(n + 137) & 1023"}) {
    const Tiling tiling = soleKernel(fmt::format(R"(
      composite Main(input stream<double x> In, output stream<double x> Out) {{
        Out = Mix(In) {{
          double wave[1024];
          int n;
          init {{ for (int i = 0; i < 1024; i++) wave[i] = sin(i); }}
          work {{ Out[0].x = In[0].x * wave[n]; n = {}; }}
        }};
      }})",
                                                 step));
    EXPECT_EQ(tiling.lookupBytes, 0) << step;
  }
}

TEST(Shape, WhatADecimatorDropsIsNotComputed) {
  auto operations = [](int decimation) {
    return operationsPerOutputWord(soleKernel(fmt::format(R"(
      composite Main(input stream<int x> In, output stream<int x> Out) {{
        stream<int x> Mixed;
        Mixed = Mix(In) {{
          work {{ for (int i = 0; i < 16; i++) Mixed[0].x = Mixed[0].x * In[i].x + i; }}
          window {{ In sliding(16, 1); }}
        }};
        Out = Drop(Mixed) {{ work {{ Out[0] = Mixed[0]; }} window {{ Mixed tumbling({}); }} }};
      }})",
                                                          decimation)));
  };
  EXPECT_GT(operations(1), 16);
  EXPECT_LT(operations(8), 1.5 * operations(1));
}

} // namespace
} // namespace costream

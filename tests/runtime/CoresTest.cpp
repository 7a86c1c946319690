// What a machine with two cores cannot show under mpirun itself.
#include "runtime/ranks/Cores.h"

#include <gmock/gmock.h>

namespace costream::runtime::ranks {
namespace {

using testing::ElementsAre;

const std::vector<int> Six{0, 1, 2, 3, 4, 5};

TEST(Cores, ADefaultBindingLeavesNoCoreIdle) {
  const std::vector<Seat> seats{{"a", {0}, Six}, {"b", {0}, Six}, {"a", {1}, Six}};
  EXPECT_THAT(coresOf(seats, 0), ElementsAre(0, 1, 2));
  EXPECT_EQ(coresOf(seats, 1), Six);
  EXPECT_THAT(coresOf(seats, 2), ElementsAre(3, 4, 5));
}

TEST(Cores, ABindingThatWasAskedForStays) {
  const std::vector<Seat> seats{{"a", {0}, {0}}, {"a", {4}, {4}}};
  EXPECT_THAT(coresOf(seats, 1), ElementsAre(4));
}

TEST(Cores, RanksStayOnTheirSocketsAndDivideThem) {
  const Seat left{"a", {0, 1, 2}, Six};
  const Seat right{"a", {3, 4, 5}, Six};
  const std::vector<Seat> seats{left, right, left};
  EXPECT_THAT(coresOf(seats, 0), ElementsAre(0));
  EXPECT_THAT(coresOf(seats, 1), ElementsAre(3, 4, 5));
  EXPECT_THAT(coresOf(seats, 2), ElementsAre(1, 2));
}

TEST(Cores, MoreRanksThanCoresGoRound) {
  const std::vector<Seat> seats(3, {"a", {6, 7}, {6, 7}});
  EXPECT_THAT(coresOf(seats, 1), ElementsAre(7));
  EXPECT_THAT(coresOf(seats, 2), ElementsAre(6));
}

} // namespace
} // namespace costream::runtime::ranks

#include "video/still_edit.h"

#include "base/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "video/still_edit.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"
#include "simd/interpolate.inc"

constexpr int kWidth = StillEdit::kWidth, kHeight = StillEdit::kHeight;
// A still block's means reach back about eight frames.
constexpr float kMinShare = 0.125f;
// A block's difference, in multiples of the median block's, from which it starts to count as a
// movement, and at which it does so fully. Noise alone scatters by an eighth.
constexpr float kStirring = 1.5f, kMoving = 2.5f;
// In standard deviations of the noise: the most that a sample's change may differ from its own.
// It bounds any ghost of a movement that its block has not shown.
constexpr float kMaxHeld = 4;

}  // namespace

void WatchTile(const Image& image, int top, int left, StillEdit::Tile& tile) {
  WithFormat(image, [&](auto sample, auto channels) {
    for (int y = 0; y < kHeight; ++y) {
      ReadRow<decltype(sample), decltype(channels)::value>(image, top + y, left, kWidth,
                                                           tile.input.row(0, y), kHeight * kWidth);
    }
  });
  if (tile.variance[0] == 0) {
    std::copy_n(tile.input.row(0, 0), tile.input.size(), tile.mean_input.row(0, 0));
    std::fill_n(tile.mean_change.row(0, 0), tile.mean_change.size(), 0.f);
  }
  for (int block = 0; block < StillEdit::kBlocks; ++block) {
    Real sum = 0.f;
    for (int row = block * kMaxLanes; row < tile.input.size(); row += kWidth) {
      for (int i = row; i < row + kMaxLanes; i += kLanes) {
        const Real gap = Load(tile.input.row(0, 0) + i) - Load(tile.mean_input.row(0, 0) + i);
        sum = sum + gap * gap;
      }
    }
    tile.difference[block] = Sum(sum) / (1 + tile.variance[block]);
  }
}

void SettleTile(const Image& image, int top, int left, float noise, float step, float largest,
                StillEdit::Tile& tile) {
  float shares[StillEdit::kBlocks];
  for (int block = 0; block < StillEdit::kBlocks; ++block) {
    float& variance = tile.variance[block];
    const float moved = (tile.difference[block] / noise - kStirring) / (kMoving - kStirring);
    const float even = variance == 0 ? 1 : variance / (1 + variance);
    const float share = shares[block] = std::min(std::max({moved, even, kMinShare}), 1.f);
    variance = (1 - share) * (1 - share) * variance + share * share;
  }
  const float most = kMaxHeld * std::sqrt(noise / (image.channels * kHeight * kMaxLanes));
  const Box box = Box{left, top, left + kWidth, top + kHeight} & image.box();
  WithFormat(image, [&](auto sample, auto channels) HWY_ATTR {
    using Sample = decltype(sample);
    constexpr int kChannels = decltype(channels)::value;
    alignas(64) float row[kChannels * kWidth];
    for (int y = 0; y < box.height(); ++y) {
      ReadRow<Sample, kChannels>(image, top + y, left, kWidth, row, kWidth);
      for (int c = 0; c < kChannels; ++c) {
        float *inputs = tile.mean_input.row(c, y), *changes = tile.mean_change.row(c, y);
        for (int x = 0; x < kWidth; x += kLanes) {
          const float share = shares[x / kMaxLanes];
          const Real input = Load(tile.input.row(c, y) + x), own = Load(row + c * kWidth + x);
          const Real held = (1 - share) * (Load(changes + x) - (own - input));
          const Real change = own - input + Clamp(held, -most, most);
          Store(Lerp(Load(inputs + x), input, share), inputs + x);
          Store(change, changes + x);
          const Real whole = step * Floor(change * (1 / step) + 0.5f);
          Store(Clamp(input + whole, Min(own, 0.f), Max(own, largest)), row + c * kWidth + x);
        }
      }
      WriteRow<Sample, kChannels>(image.Part(box), y, row, kWidth);
    }
  });
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {
namespace {

template <typename Tiles, typename Visit>
void ForEachTile(Tiles& tiles, int threads, Visit visit) {
  constexpr int kAtOnce = 16;
  std::vector<typename Tiles::value_type*> all;
  for (auto& entry : tiles) all.push_back(&entry);
  const int count = static_cast<int>(all.size());
  ParallelFor((count + kAtOnce - 1) / kAtOnce, threads, [&](int task) {
    for (int i = task * kAtOnce; i < std::min((task + 1) * kAtOnce, count); ++i)
      visit(all[i]->first.first, all[i]->first.second, all[i]->second);
  });
}

}  // namespace

HWY_EXPORT(WatchTile);
HWY_EXPORT(SettleTile);

void StillEdit::Watch(const Image& image, const std::vector<Box>& boxes, int threads) {
  auto earlier = std::exchange(tiles_, {});
  if (std::exchange(channels_, image.channels) != image.channels) earlier.clear();
  const auto planes = [&] { return Planes(channels_, kHeight, kWidth); };
  for (const Box& whole : boxes) {
    const Box box = whole & image.box();
    for (int top = box.top / kHeight * kHeight; top < box.bottom; top += kHeight) {
      for (int left = box.left / kWidth * kWidth; left < box.right; left += kWidth) {
        tiles_.insert(earlier.extract({top, left}));
        if (!tiles_.count({top, left}))
          tiles_.emplace(std::pair{top, left}, Tile{planes(), planes(), planes(), {}, {}});
      }
    }
  }
  ForEachTile(tiles_, threads, [&](int top, int left, Tile& tile) {
    HWY_DYNAMIC_DISPATCH(WatchTile)(image, top, left, tile);
  });
}

void StillEdit::Settle(const Image& image, float step, float largest, int threads) {
  if (tiles_.empty()) return;
  if (image.channels != channels_) throw std::invalid_argument("this image was not watched");
  std::vector<float> differences;
  for (const auto& [place, tile] : tiles_) {
    for (const float difference : tile.difference)
      differences.push_back(std::isnan(difference) ? 0 : difference);
  }
  const auto median = differences.begin() + differences.size() / 2;
  std::nth_element(differences.begin(), median, differences.end());
  const float noise = *median + 1e-12f;
  ForEachTile(tiles_, threads, [&](int top, int left, Tile& tile) {
    if (top < image.height && left < image.width)
      HWY_DYNAMIC_DISPATCH(SettleTile)(image, top, left, noise, step, largest, tile);
  });
}

}  // namespace fagans
#endif

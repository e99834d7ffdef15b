#include "video/static_averager.h"

#include "base/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "video/static_averager.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"
#include "simd/interpolate.inc"

constexpr int kWidth = StaticAverager::kWidth, kHeight = StaticAverager::kHeight;
// The least weight of a new frame: a static block averages about eight frames.
constexpr float kMinWeight = 0.125f;
// A block's difference, in multiples of the median block's, at which it starts to count as motion,
// and at which it counts fully. Noise alone varies by an eighth.
constexpr float kMotionStart = 1.5f, kMotionFull = 2.5f;
// The largest correction to a sample's change, in standard deviations of the noise. It limits
// ghosting from motion that the block's test has missed.
constexpr float kMaxCorrection = 4;

}  // namespace

void RecordTile(const Image& image, int top, int left, StaticAverager::Tile& tile) {
  DispatchFormat(image, [&](auto sample, auto channels) {
    for (int y = 0; y < kHeight; ++y) {
      ReadRow<decltype(sample), decltype(channels)::value>(image, top + y, left, kWidth,
                                                           tile.input.row(0, y), kHeight * kWidth);
    }
  });
  if (tile.variance[0] == 0) {
    std::copy_n(tile.input.row(0, 0), tile.input.size(), tile.mean_input.row(0, 0));
    std::fill_n(tile.mean_change.row(0, 0), tile.mean_change.size(), 0.f);
  }
  for (int block = 0; block < StaticAverager::kBlocks; ++block) {
    Real sum = 0.f;
    for (int row = block * kMaxLanes; row < tile.input.size(); row += kWidth) {
      for (int i = row; i < row + kMaxLanes; i += kLanes) {
        const Real difference =
            Load(tile.input.row(0, 0) + i) - Load(tile.mean_input.row(0, 0) + i);
        sum = sum + difference * difference;
      }
    }
    tile.difference[block] = SumLanes(sum) / (1 + tile.variance[block]);
  }
}

void AverageTile(const Image& image, int top, int left, float noise, float step, float max_value,
                 StaticAverager::Tile& tile) {
  float weights[StaticAverager::kBlocks];
  for (int block = 0; block < StaticAverager::kBlocks; ++block) {
    float& variance = tile.variance[block];
    const float motion =
        (tile.difference[block] / noise - kMotionStart) / (kMotionFull - kMotionStart);
    const float uniform = variance == 0 ? 1 : variance / (1 + variance);
    const float weight = weights[block] = std::min(std::max({motion, uniform, kMinWeight}), 1.f);
    variance = (1 - weight) * (1 - weight) * variance + weight * weight;
  }
  const float max_correction =
      kMaxCorrection * std::sqrt(noise / (image.channels * kHeight * kMaxLanes));
  const Box box = Box{left, top, left + kWidth, top + kHeight} & image.box();
  DispatchFormat(image, [&](auto sample, auto channels) HWY_ATTR {
    using Sample = decltype(sample);
    constexpr int kChannels = decltype(channels)::value;
    alignas(64) float row[kChannels * kWidth];
    for (int y = 0; y < box.height(); ++y) {
      ReadRow<Sample, kChannels>(image, top + y, left, kWidth, row, kWidth);
      for (int c = 0; c < kChannels; ++c) {
        float *inputs = tile.mean_input.row(c, y), *changes = tile.mean_change.row(c, y);
        for (int x = 0; x < kWidth; x += kLanes) {
          const float weight = weights[x / kMaxLanes];
          const Real input = Load(tile.input.row(c, y) + x), rendered = Load(row + c * kWidth + x);
          const Real correction = (1 - weight) * (Load(changes + x) - (rendered - input));
          const Real change = rendered - input + Clamp(correction, -max_correction, max_correction);
          Store(Lerp(Load(inputs + x), input, weight), inputs + x);
          Store(change, changes + x);
          const Real rounded = step * Floor(change * (1 / step) + 0.5f);
          Store(Clamp(input + rounded, Min(rendered, 0.f), Max(rendered, max_value)),
                row + c * kWidth + x);
        }
      }
      WriteRow<Sample, kChannels>(image.Subimage(box), y, row, kWidth);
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
  constexpr int kTilesPerTask = 16;
  std::vector<typename Tiles::value_type*> all;
  for (auto& entry : tiles) all.push_back(&entry);
  const int count = static_cast<int>(all.size());
  ParallelFor((count + kTilesPerTask - 1) / kTilesPerTask, threads, [&](int task) {
    for (int i = task * kTilesPerTask; i < std::min((task + 1) * kTilesPerTask, count); ++i)
      visit(all[i]->first.first, all[i]->first.second, all[i]->second);
  });
}

}  // namespace

HWY_EXPORT(RecordTile);
HWY_EXPORT(AverageTile);

void StaticAverager::Record(const Image& image, const std::vector<Box>& boxes, int threads) {
  auto earlier = std::exchange(tiles_, {});
  if (std::exchange(channels_, image.channels) != image.channels) earlier.clear();
  const auto planes = [&] { return Planes(channels_, kHeight, kWidth); };
  for (const Box& unclipped : boxes) {
    const Box box = unclipped & image.box();
    for (int top = box.top / kHeight * kHeight; top < box.bottom; top += kHeight) {
      for (int left = box.left / kWidth * kWidth; left < box.right; left += kWidth) {
        tiles_.insert(earlier.extract({top, left}));
        if (!tiles_.count({top, left}))
          tiles_.emplace(std::pair{top, left}, Tile{planes(), planes(), planes(), {}, {}});
      }
    }
  }
  ForEachTile(tiles_, threads, [&](int top, int left, Tile& tile) {
    HWY_DYNAMIC_DISPATCH(RecordTile)(image, top, left, tile);
  });
}

void StaticAverager::Average(const Image& image, float step, float max_value, int threads) {
  if (tiles_.empty()) return;
  if (image.channels != channels_) throw std::invalid_argument("this image was not recorded");
  std::vector<float> differences;
  for (const auto& [position, tile] : tiles_) {
    for (const float difference : tile.difference)
      differences.push_back(std::isnan(difference) ? 0 : difference);
  }
  const auto median = differences.begin() + differences.size() / 2;
  std::nth_element(differences.begin(), median, differences.end());
  const float noise = *median + 1e-12f;
  ForEachTile(tiles_, threads, [&](int top, int left, Tile& tile) {
    if (top < image.height && left < image.width)
      HWY_DYNAMIC_DISPATCH(AverageTile)(image, top, left, noise, step, max_value, tile);
  });
}

}  // namespace fagans
#endif

#include "image/image.h"

#include <cstring>

#include "base/thread_pool.h"

namespace fagans {
namespace {

// Two 2 MB huge pages: threads that share a new page wait for each other's page fault.
constexpr std::size_t kBandBytes = 4 << 20;

template <typename Sample, int kChannels>
void CopyRows(const Image from, const Image to, int top, int bottom) {
  for (int y = top; y < bottom; ++y) {
    if (from.packed() && to.packed()) {
      std::memcpy(to.at(0, y), from.at(0, y), from.width * from.pixel_stride);
      continue;
    }
    for (int x = 0; x < from.width; ++x) {
      for (int c = 0; c < kChannels; ++c) {
        std::memcpy(to.at(x, y) + c * to.channel_stride, from.at(x, y) + c * from.channel_stride,
                    sizeof(Sample));
      }
    }
  }
}

}  // namespace

void CopyImage(const Image& from, const Image& to, int threads) {
  const std::size_t row_bytes = std::size_t{1} * from.width * from.channels * from.sample_size();
  const int band = static_cast<int>(std::max<std::size_t>(kBandBytes / row_bytes, 1));
  DispatchFormat(from, [&](auto sample, auto channels) {
    ParallelFor((from.height + band - 1) / band, threads, [&](int i) {
      CopyRows<decltype(sample), decltype(channels)::value>(from, to, i * band,
                                                            std::min((i + 1) * band, from.height));
    });
  });
}

}  // namespace fagans

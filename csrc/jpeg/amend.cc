#include "jpeg/amend.h"

#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "jpeg/amend.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"

// The largest value that the standard Huffman tables can code.
constexpr float kMaxCoefficient = 1023;

// The 1-D DCT matrix, with subsampling folded in: eight weights for each pixel along a block.
std::vector<float> Basis(int pixels_per_sample) {
  std::vector<float> basis;
  for (int i = 0; i < DCTSIZE * pixels_per_sample; ++i) {
    for (int u = 0; u < DCTSIZE; ++u) {
      const double angle = (2 * (i / pixels_per_sample) + 1) * u * std::acos(-1.) / (2 * DCTSIZE);
      basis.push_back(std::cos(angle) * (u ? 0.5 : std::sqrt(0.125)) / pixels_per_sample);
    }
  }
  return basis;
}

// The weight of each of the pixels' channels in a component.
std::array<float, 4> Weights(const CodedImage& picture, int component) {
  constexpr std::array<float, 4> kYcc[] = {{0.299f, 0.587f, 0.114f, 0},
                                           {-0.168736f, -0.331264f, 0.5f, 0},
                                           {0.5f, -0.418688f, -0.081312f, 0}};
  if (picture.is_ycc() && component < 3) return kYcc[component];
  std::array<float, 4> weights{};
  weights[component] = picture.is_inverted(component) ? -1 : 1;
  return weights;
}

class ComponentChange {
 public:
  ComponentChange(const CodedImage& picture, int index, int width)
      : component_(picture.components[index]),
        weights_(Weights(picture, index)),
        basis_x_(Basis(component_.subsampling_x)),
        basis_y_(Basis(component_.subsampling_y)),
        frequencies_(1, DCTSIZE, width) {
    for (int k = 0; k < DCTSIZE2; ++k) per_step_[k] = 1.f / component_.quant_table->quantval[k];
  }

  // `change` holds the channels of one row of MCUs, which lies at `band`.
  void Add(const Planes& change, const Box& band) {
    const int width = DCTSIZE * component_.subsampling_x,
              height = DCTSIZE * component_.subsampling_y;
    JBLOCKARRAY rows = component_.blocks->Rows(band.top / height, band.height() / height, true);
    for (int y = 0; y < band.height(); y += height) {
      TransformColumns(change, y, height);
      for (int x = 0; x < band.width(); x += width) {
        TransformRows(x, width, rows[y / height][(band.left + x) / width]);
      }
    }
  }

 private:
  void TransformColumns(const Planes& change, int top, int height) {
    for (int x = 0; x < change.width(); x += kLanes) {
      Real sums[DCTSIZE];
      for (Real& sum : sums) sum = 0.f;
      for (int y = 0; y < height; ++y) {
        Real sample = 0.f;
        for (int c = 0; c < change.count(); ++c) {
          sample = sample + weights_[c] * Load(change.row(c, top + y) + x);
        }
        for (int v = 0; v < DCTSIZE; ++v) sums[v] = sums[v] + basis_y_[y * DCTSIZE + v] * sample;
      }
      for (int v = 0; v < DCTSIZE; ++v) Store(sums[v], frequencies_.row(0, v) + x);
    }
  }

  void TransformRows(int left, int width, JCOEF* block) const {
    constexpr hn::CappedTag<float, DCTSIZE> d;
    float sums[DCTSIZE2];
    for (std::size_t u = 0; u < DCTSIZE; u += hn::Lanes(d)) {
      hn::Vec<decltype(d)> rows[DCTSIZE];
      for (auto& row : rows) row = hn::Zero(d);
      for (int x = 0; x < width; ++x) {
        const auto basis = hn::LoadU(d, &basis_x_[x * DCTSIZE + u]);
        for (int v = 0; v < DCTSIZE; ++v) {
          rows[v] = hn::MulAdd(hn::Set(d, frequencies_.row(0, v)[left + x]), basis, rows[v]);
        }
      }
      for (int v = 0; v < DCTSIZE; ++v) hn::StoreU(rows[v], d, sums + v * DCTSIZE + u);
    }
    const hn::Rebind<JCOEF, Floats> shorts;
    for (int k = 0; k < DCTSIZE2; k += kLanes) {
      const Real old =
          hn::ConvertTo(Floats(), hn::PromoteTo(Integers(), hn::LoadU(shorts, block + k)));
      const Real sum = old + Load(sums + k) * Load(per_step_ + k);
      const Real coded = Min(Max(sum, Min(old, -kMaxCoefficient)), kMaxCoefficient);
      hn::StoreU(hn::DemoteTo(shorts, hn::NearestInt(coded.v)), shorts, block + k);
    }
  }

  const Component& component_;
  const std::array<float, 4> weights_;
  const std::vector<float> basis_x_, basis_y_;
  Planes frequencies_;
  float per_step_[DCTSIZE2];
};

template <int kChannels>
void Subtract(const Image& before, const Image& after, int left, int top, Planes& change) {
  const int width = change.width();
  Planes rows(2, kChannels, width);
  for (int y = 0; y < change.height(); ++y) {
    ReadRow<std::uint8_t, kChannels>(before, top + y, left, width, rows.row(0, 0), width);
    ReadRow<std::uint8_t, kChannels>(after, top + y, left, width, rows.row(1, 0), width);
    for (int c = 0; c < kChannels; ++c) {
      for (int x = 0; x < width; x += kLanes) {
        Store(Load(rows.row(1, c) + x) - Load(rows.row(0, c) + x), change.row(c, y) + x);
      }
    }
  }
}

}  // namespace

void AmendKernel(const CodedImage& picture, const Image& before, const Image& after, int left,
                 int top) {
  const int mcu_width = picture.mcu_width, mcu_height = picture.mcu_height;
  const Box mcus{left / mcu_width * mcu_width, top / mcu_height * mcu_height,
                 RoundUp(left + before.width, mcu_width), top + before.height};
  Planes change(before.channels, mcu_height, RoundUp(mcus.width(), kMaxLanes));
  std::vector<ComponentChange> changes;
  for (int c = 0; c < picture.count(); ++c) changes.emplace_back(picture, c, change.width());
  for (int y = mcus.top; y < mcus.bottom; y += mcu_height) {
    DispatchFormat(before, [&](auto, auto channels) {
      Subtract<decltype(channels)::value>(before, after, mcus.left - left, y - top, change);
    });
    for (auto& component_change : changes)
      component_change.Add(change, {mcus.left, y, mcus.right, y + mcu_height});
  }
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(AmendKernel);

void Amend(const CodedImage& picture, const Image& before, const Image& after, int left, int top) {
  HWY_DYNAMIC_DISPATCH(AmendKernel)(picture, before, after, left, top);
}

}  // namespace fagans
#endif

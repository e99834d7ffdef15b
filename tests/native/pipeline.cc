// Runs every vectorised kernel on a synthetic face, and writes each result to standard output as a
// count and that many floats. It needs no Python, so it can be built for another processor.
#include <hwy/highway.h>

#include <cstdio>
#include <random>

#include "appearance/gain.h"
#include "face/regions.h"
#include "geometry/dense_mesh.h"
#include "image/crop.h"
#include "render/render.h"

using namespace fagans;

Polygon Ellipse(float x, float y, float width, float height) {
  Polygon points;
  for (int i = 0; i < 12; ++i)
    points.push_back({x + width * std::cos(i * 0.5236f), y + height * std::sin(i * 0.5236f)});
  return points;
}

void Write(const float* values, int count) {
  const float header = count;
  std::fwrite(&header, sizeof(float), 1, stdout);
  std::fwrite(values, sizeof(float), count, stdout);
}

Planes WriteAndReturn(Planes planes) {
  Write(planes.row(0, 0), planes.size());
  return planes;
}

int main() {
  std::fputs(hwy::TargetName(HWY_STATIC_TARGET), stderr);
  constexpr int kSide = 501;
  std::minstd_rand random;
  std::vector<std::uint8_t> pixels(kSide * kSide * 3);
  for (std::uint8_t& sample : pixels) sample = 100 + random() % 64;
  const Image photo{
      reinterpret_cast<std::byte*>(pixels.data()), Depth::kUint8, kSide, kSide, 3, kSide * 3, 3, 1};

  const Affine to_photo{2, -0.25f, 50, 0.25f, 2, 0};
  const Planes crop = WriteAndReturn(Crop(photo, {to_photo, kCropSize, false, false, false}, 2));
  const Planes regions =
      WriteAndReturn(RegionMasks({Ellipse(56, 56, 34, 40),
                                  Ellipse(56, 78, 12, 5),
                                  Ellipse(56, 78, 8, 1),
                                  {Ellipse(42, 44, 6, 2), Ellipse(70, 44, 6, 2)},
                                  {Ellipse(42, 35, 9, 1), Ellipse(70, 35, 9, 1)}}));
  Planes amounts(kAmountCount, kAmountSize, kAmountSize);
  std::fill_n(amounts.row(0, 0), amounts.size(), 0.8f);
  Planes masks(kLearnedMaskCount, kRegionSize, kRegionSize);
  std::copy_n(regions.row(kOval, 0), masks.size(), masks.row(0, 0));
  Gain gain = ComputeGain(
      {crop.view(), 1.1f, regions.view(), amounts.view(), {1, 1, 1, 1, 1, 1, 1}, masks.view(), {}},
      2);
  gain.planes = WriteAndReturn(std::move(gain.planes));

  const std::vector<int> all{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  Mesh mesh = DenseMesh(
      {all, {}, all, 0.15f, {2, 3, 4}, {{0, 6, 0.01f}}, 0.33f, 1},
      {Ellipse(28, 28, 17.3f, 20.2f), Ellipse(0, 0, 0.3f, -0.2f), Ellipse(28, 28, 99, 99)});
  mesh.offsets = WriteAndReturn(std::move(mesh.offsets));

  const Edit edit{
      {0.11f, 0, -2, 0, 0.11f, -1}, mesh.offsets.view(), to_photo.Inverse(), gain.planes.view()};
  RenderOnCpu({photo, photo, {}, {Layer(edit, {1, 1, 1, 1}, false)}}, 2);
  std::vector<float> result;
  for (const std::uint8_t sample : pixels) result.push_back(sample / 255.f);
  Write(result.data(), result.size());
}

#include "render/layer.h"

namespace fagans {
namespace {

RowSpan NonzeroRows(const PlanesView& gain, int first_plane, int planes, bool gain_on_host) {
  const auto is_blank = [&](int y) {
    int used = 0;  // No early exit, so that the loop vectorises.
    for (int plane = first_plane; plane < first_plane + planes; ++plane) {
      const float* row = Row(gain, plane, y);
      for (int x = 0; x < gain.width; ++x) used |= row[x] != 0;
    }
    return !used;
  };
  int top = 0, bottom = gain.height;
  while (gain_on_host && top < bottom && is_blank(top)) ++top;
  while (gain_on_host && top < bottom && is_blank(bottom - 1)) --bottom;
  return {top - 1.f, static_cast<float>(bottom)};
}

Affine OffsetsToPhoto(const Affine& to_mesh, float factor) {
  const Affine m = to_mesh.Inverse();
  return {factor * m.xx, factor * m.xy, 0, factor * m.yx, factor * m.yy, 0};
}

Box GridBounds(const Affine& to_grid, const PlanesView& grid) {
  return BoundingBox(to_grid.Inverse().Corners({0, 0, grid.width, grid.height}));
}

}  // namespace

Layer::Layer(const Edit& edit, const Factors& factors, bool bgr, bool gain_on_host)
    : edit(edit),
      factors(factors),
      bgr(bgr),
      offsets_to_photo(OffsetsToPhoto(edit.to_mesh, factors.shape)),
      eyes(NonzeroRows(edit.gain, kEyeGain, 1, gain_on_host)),
      lips(NonzeroRows(edit.gain, kLipGain, 3, gain_on_host)),
      box(GridBounds(edit.to_mesh, edit.mesh) | GridBounds(edit.to_gain, edit.gain)) {}

}  // namespace fagans

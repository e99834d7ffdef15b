#include "render/layer.h"

namespace fagans {
namespace {

Rows RowsInUse(const PlanesView& gain, int first_plane, int planes, bool readable) {
  const auto is_blank = [&](int y) {
    int used = 0;  // No early exit, so that the loop vectorises.
    for (int plane = first_plane; plane < first_plane + planes; ++plane) {
      const float* row = Row(gain, plane, y);
      for (int x = 0; x < gain.width; ++x) used |= row[x] != 0;
    }
    return !used;
  };
  int top = 0, bottom = gain.height;
  while (readable && top < bottom && is_blank(top)) ++top;
  while (readable && top < bottom && is_blank(bottom - 1)) --bottom;
  return {top - 1.f, static_cast<float>(bottom)};
}

Affine ToMove(const Affine& to_mesh, float strength) {
  const Affine m = to_mesh.Inverse();
  return {strength * m.xx, strength * m.xy, 0, strength * m.yx, strength * m.yy, 0};
}

Box Reach(const Affine& to_grid, const PlanesView& grid) {
  return BoxAround(to_grid.Inverse().Corners({0, 0, grid.width, grid.height}));
}

}  // namespace

Layer::Layer(const Edit& edit, const Strengths& strengths, bool bgr, bool readable)
    : edit(edit),
      strengths(strengths),
      bgr(bgr),
      to_move(ToMove(edit.to_mesh, strengths.shape)),
      eyes(RowsInUse(edit.gain, kEyeGain, 1, readable)),
      lips(RowsInUse(edit.gain, kLipGain, 3, readable)),
      box(Reach(edit.to_mesh, edit.mesh) | Reach(edit.to_gain, edit.gain)) {}

}  // namespace fagans

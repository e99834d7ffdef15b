#include "render/layer.h"

#include <stdexcept>

#include "appearance/gain.h"

namespace fagans {
namespace {

// False for NaN too. Written without an early exit so that it vectorises.
bool AllWithin(const PlanesView& planes, float limit) {
  int outside = 0;
  const int size = planes.count * planes.height * planes.width;
  for (int i = 0; i < size; ++i) outside |= !(std::abs(planes.data[i]) <= limit);
  return !outside;
}

void ScaleMesh(const Edit& edit, float strength, Planes& mesh) {
  const Affine to_photo = edit.to_mesh.Inverse();
  const float *u = Row(edit.mesh, 0, 0), *v = Row(edit.mesh, 1, 0);
  float *x = mesh.row(0, 0), *y = mesh.row(1, 0);
  for (int i = 0; i < mesh.height() * mesh.width(); ++i) {
    x[i] = strength * (to_photo.xx * u[i] + to_photo.xy * v[i]);
    y[i] = strength * (to_photo.yx * u[i] + to_photo.yy * v[i]);
  }
}

void MixGain(const PlanesView& parts, const Strengths strengths, bool bgr, Planes& gain) {
  const int area = parts.height * parts.width;
  std::copy_n(Row(parts, kLevel, 0), area, gain.row(kLayerLevel, 0));
std::copy_n(Row(parts, kBlemish, 0), area, gain.row(kLayerBlemish, 0));
  for (int c = 0; c < 3; ++c) {
    const int colour = bgr ? 2 - c : c;
    const float *spots = Row(parts, kDetailGain + colour, 0), *shading = Row(parts, kShadingGain, 0);
    const float *eyes = Row(parts, kEyeGain, 0), *lips = Row(parts, kLipGain + colour, 0);
    float *detail = gain.row(kLayerDetail + c, 0), *base = gain.row(kLayerBase + c, 0);
    for (int i = 0; i < area; ++i) detail[i] = strengths.skin * spots[i];
    for (int i = 0; i < area; ++i) {
      base[i] = strengths.skin * shading[i] + strengths.eyes * eyes[i] + strengths.lips * lips[i];
    }
  }
}

void AverageChannels(Planes& gain, int first) {
  float *red = gain.row(first, 0), *green = gain.row(first + 1, 0), *blue = gain.row(first + 2, 0);
  for (int i = 0; i < gain.height() * gain.width(); ++i) {
    red[i] = green[i] = blue[i] = (red[i] + green[i] + blue[i]) / 3;
  }
}

Box Reach(const Affine& to_grid, const PlanesView& grid) {
  return BoxAround(to_grid.Inverse().Corners({0, 0, grid.width, grid.height}));
}

}  // namespace

Layer::Layer(const Edit& edit, const Strengths& strengths, int channels, bool bgr)
    : mesh_(2, edit.mesh.height, edit.mesh.width),
      gain_(kLayerPlaneCount, edit.gain.height, edit.gain.width) {
  ScaleMesh(edit, strengths.shape, mesh_);
  MixGain(edit.gain, strengths, bgr, gain_);
  if (channels == 1) {
    AverageChannels(gain_, kLayerDetail);
    AverageChannels(gain_, kLayerBase);
  }
  if (!AllWithin(mesh_.view(), 1e6f) || !AllWithin(gain_.view(), 1e3f)) {
    throw std::invalid_argument("an edit holds values that are not finite, or absurdly large");
  }
  const Box box = Reach(edit.to_mesh, edit.mesh) | Reach(edit.to_gain, edit.gain);
  view_ = {box, edit.to_mesh, edit.to_gain, mesh_.view(), gain_.view()};
}

}  // namespace fagans

// The steps of rendering one tile, shared by photos and YUV frames.

enum FieldPlane { kOffsetX, kOffsetY, kEditable, kFieldCount };

struct WindowNeighbours {
  PlanesView window;
  Position middle;

  HWY_INLINE void operator()(int channel, Real (&taps)[9]) const {
    int offsets[9];
    for (int i = 0; i < 9; ++i) {
      offsets[i] = (channel * window.height + i / 3 - 1) * window.width + i % 3 - 1;
    }
    Gather(window, middle.x, middle.y, offsets, taps);
  }

  HWY_INLINE Real Middle(int channel) const {
    Real value[1];
    Gather(window, middle.x, middle.y, {channel * window.height * window.width}, value);
    return value[0];
  }
};

// Lanes past the tile's edge repeat its last pixel.
HWY_INLINE Position PixelPositions(const Box& tile, int x, int y) {
  return {Min(LaneIndices(tile.left + x), tile.right - 1.f), static_cast<float>(tile.top + y)};
}

std::vector<Layer> LayersIn(const RenderJob& job, const Box& box) {
  std::vector<Layer> layers;
  for (const Layer& layer : job.layers) {
    if (!(layer.box & box).empty()) layers.push_back(layer);
  }
  return layers;
}

// Fills `field`, and returns the window of the photo that the tile samples.
Box ComputeOffsetField(const RenderJob& job, const Box& tile, Planes& field) {
  const std::vector<Layer> layers = LayersIn(job, tile);
  Position lowest{1e9f, 1e9f}, highest{0.f, 0.f};
  for (int y = 0; y < tile.height(); ++y) {
    float* editable_row = field.row(kEditable, y);
    if (job.keep)
      ReadRow<std::uint8_t, 1>(*job.keep, tile.top + y, tile.left, kTileWidth, editable_row, 0);
    for (int x = 0; x < tile.width(); x += kLanes) {
      const Real editable = job.keep ? 1.f - Load(editable_row + x) / 255.f : Real(1.f);
      const Position pixel = PixelPositions(tile, x, y);
      const Position offset = SourceOffset(layers.data(), static_cast<int>(layers.size()), pixel,
                                           editable, job.source.width, job.source.height);
      Store(offset.x, field.row(kOffsetX, y) + x);
      Store(offset.y, field.row(kOffsetY, y) + x);
      Store(editable, editable_row + x);
      const Position step = Nearest(offset), source{pixel.x + step.x, pixel.y + step.y};
      lowest = {Min(lowest.x, source.x), Min(lowest.y, source.y)};
      highest = {Max(highest.x, source.x), Max(highest.y, source.y)};
    }
  }
  return BoundingBox(
      {{MinLane(lowest.x), MinLane(lowest.y)}, {MaxLane(highest.x), MaxLane(highest.y)}}, 1);
}

template <typename Sample, int kChannels>
Planes ReadWindow(const Image& image, const Box& box) {
  Planes window(kChannels, box.height(), RoundUp(box.width(), kRowMultiple));
  for (int y = 0; y < box.height(); ++y) {
    ReadRow<Sample, kChannels>(image, box.top + y, box.left, window.width(), window.row(0, y),
                               window.height() * window.width());
  }
  return window;
}

HWY_INLINE Position LoadOffsets(const Planes& field, int x, int y) {
  return {Load(field.row(kOffsetX, y) + x), Load(field.row(kOffsetY, y) + x)};
}

// One row of a tile, resampled from the window at `box`. Its channels lie kTileWidth apart.
template <int kChannels>
HWY_INLINE void WarpRow(const Planes& window, const Box& box, const Planes& field, const Box& tile,
                        int y, float white, float* row) {
  Real colour[kChannels];
  for (int x = 0; x < tile.width(); x += kLanes) {
    const Position pixel = PixelPositions(tile, x, y), offset = LoadOffsets(field, x, y),
                   step = Nearest(offset);
    const WindowNeighbours neighbours{window.view(),
                                      {pixel.x + step.x - static_cast<float>(box.left),
                                       pixel.y + step.y - static_cast<float>(box.top)}};
    if (Any(Abs(offset.x) + Abs(offset.y) > 0.f)) {
      Resample(neighbours, offset, white, colour);
    } else {  // Nothing moves here, as on the neck and in the box's corners.
      for (int c = 0; c < kChannels; ++c) colour[c] = neighbours.Middle(c);
    }
    for (int c = 0; c < kChannels; ++c) Store(colour[c], row + c * kTileWidth + x);
  }
}

// `Shade` for one row of a tile. Two short loops hide latency better than one long loop.
template <typename Sample, int kChannels>
HWY_INLINE void ShadeRow(const std::vector<Layer>& layers, const Planes& field, const Box& tile,
                         int y, float* HWY_RESTRICT row) {
  constexpr int kColours = kChannels == 1 ? 1 : 3;
  const int count = static_cast<int>(layers.size());
  const bool patched = std::any_of(layers.begin(), layers.end(), [](const Layer& layer) {
    return layer.edit.gain.count == kPatchedPlaneCount;
  });
  alignas(64) float gains[kColours * kTileWidth];
  Real colour[kChannels], gain[kColours];
  for (int x = 0; x < tile.width(); x += kLanes) {
    const Position pixel = PixelPositions(tile, x, y), offset = LoadOffsets(field, x, y);
    const Position source{pixel.x + offset.x, pixel.y + offset.y};
    const Real editable = Load(field.row(kEditable, y) + x);
    for (int c = 0; c < kColours; ++c) colour[c] = Load(row + c * kTileWidth + x);
    if (patched) {
      ApplyPatches<kColours>(layers.data(), count, source, editable, kWhite<Sample>, colour);
      for (int c = 0; c < kColours; ++c) Store(colour[c], row + c * kTileWidth + x);
    }
    SumGain<kColours>(layers.data(), count, source, editable, kWhite<Sample>, colour, gain);
    for (int c = 0; c < kColours; ++c) Store(gain[c], gains + c * kTileWidth + x);
  }
  for (int x = 0; x < tile.width(); x += kLanes) {
    for (int c = 0; c < kChannels; ++c) colour[c] = Load(row + c * kTileWidth + x);
    for (int c = 0; c < kColours; ++c) gain[c] = Load(gains + c * kTileWidth + x);
    ApplyGain<kColours>(gain, kWhite<Sample>, colour);
    for (int c = 0; c < kChannels; ++c)
      Store(Quantise<Sample>(colour[c]), row + c * kTileWidth + x);
  }
}

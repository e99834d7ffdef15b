// Filters on planes.

// A Gaussian blur of three sigmas' radius, in place. The edge repeats.
void Blur(Planes& planes, int plane, float sigma) {
  const int radius = static_cast<int>(3 * sigma + 0.5f);
  const int height = planes.height(), width = planes.width();
  std::vector<float> kernel(radius + 1);
  float total = -1;
  for (int i = 0; i <= radius; ++i)
    total += 2 * (kernel[i] = std::exp(-i * i / (2 * sigma * sigma)));
  for (float& weight : kernel) weight /= total;

  // Rows blurred sideways wait in a ring, which stays in the first-level cache.
  const int padded = RoundUp(width, kLanes), slots = 2 * radius + 1;
  Planes ring(1, slots, padded);
  std::vector<float> line(padded + 2 * radius), result(padded);
  std::vector<const float*> rows(slots);
  for (int y = -radius; y < height; ++y) {
    if (const int next = y + radius; next < height) {
      const float* source = planes.row(plane, next);
      float* centre = std::fill_n(line.data(), radius, source[0]);
      std::fill_n(std::copy_n(source, width, centre), radius, source[width - 1]);
      float* out = ring.row(0, next % slots);
      for (int x = 0; x < width; x += kLanes) {
        Real sum = kernel[0] * Load(centre + x);
        for (int i = 1; i <= radius; ++i)
          sum = sum + kernel[i] * (Load(centre + x - i) + Load(centre + x + i));
        Store(sum, out + x);
      }
    }
    if (y < 0) continue;
    for (int i = 0; i < slots; ++i)
      rows[i] = ring.row(0, std::clamp(y + i - radius, 0, height - 1) % slots);
    const float* const* middle = rows.data() + radius;
    for (int x = 0; x < width; x += kLanes) {
      Real sum = kernel[0] * Load(middle[0] + x);
      for (int i = 1; i <= radius; ++i)
        sum = sum + kernel[i] * (Load(middle[-i] + x) + Load(middle[i] + x));
      Store(sum, result.data() + x);
    }
    std::copy_n(result.data(), width, planes.row(plane, y));
  }
}

// Means over squares of two by two.
Planes Halve(const PlanesView& planes) {
  Planes half(planes.count, planes.height / 2, planes.width / 2);
  const std::ptrdiff_t width = half.width();
  for (int plane = 0; plane < planes.count; ++plane) {
    for (int y = 0; y < half.height(); ++y) {
      const float *top = Row(planes, plane, 2 * y), *bottom = top + planes.width;
      float* HWY_RESTRICT out = half.row(plane, y);
      for (std::ptrdiff_t x = 0; x < width; ++x) {
        out[x] = 0.25f * ((top[2 * x] + bottom[2 * x]) + (top[2 * x + 1] + bottom[2 * x + 1]));
      }
    }
  }
  return half;
}

// Blurs `count` planes that are already multiplied by the weights in plane `weights`, and divides
// the weights out: a local mean of only what the weights select.
void WeightedBlur(Planes& planes, int weights, int first, int count, float sigma) {
  Blur(planes, weights, sigma);
  for (int plane = first; plane < first + count; ++plane) {
    Blur(planes, plane, sigma);
    float* values = planes.row(plane, 0);
    const float* divisors = planes.row(weights, 0);
    for (int i = 0; i < planes.height() * planes.width(); i += kLanes) {
      Store(Load(values + i) / Load(divisors + i), values + i);
    }
  }
}

// The CPU's executor for skin_statistics.inc: its loops and filters, on SIMD vectors.

// In place. The edge repeats.
void BlurPlane(float* plane, int size, const BlurKernel& blur) {
  const int radius = blur.radius, height = size, width = size;
  const float* kernel = blur.weights;

  // Horizontally blurred rows go into a ring buffer, which stays in the L1 cache.
  const int padded = RoundUp(width, kLanes), slots = 2 * radius + 1;
  Planes ring(1, slots, padded);
  std::vector<float> line(padded + 2 * radius), result(padded);
  std::vector<const float*> rows(slots);
  for (int y = -radius; y < height; ++y) {
    if (const int next = y + radius; next < height) {
      const float* source = plane + next * width;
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
    std::copy_n(result.data(), width, plane + y * width);
  }
}

// Averages 2 x 2 blocks.
void Halve(const float* from, float* to, std::ptrdiff_t half) {
  for (int y = 0; y < half; ++y) {
    const float *top = from + 4 * y * half, *bottom = top + 2 * half;
    float* HWY_RESTRICT out = to + y * half;
    for (std::ptrdiff_t x = 0; x < half; ++x)
      out[x] = 0.25f * ((top[2 * x] + bottom[2 * x]) + (top[2 * x + 1] + bottom[2 * x + 1]));
  }
}

struct CpuExecutor {
  Workspace work;
  int threads;

  template <typename Task>
  void RunTasks(int count, Task task) const {
    ParallelFor(count, threads, task);
  }

  template <typename Stage>
  HWY_NOINLINE void ForEachPixel(Stage stage, const PlaneStack& over) const {
    const Workspace copy = work;  // Vector stores may alias anything that the compiler cannot see.
    for (int i = 0, area = over.area(); i < area; i += kLanes) stage(copy, i);
  }

  void Blur(const PlaneSlice& planes, float sigma) const {
    const BlurKernel kernel(sigma);
    for (int i = 0; i < planes.count; ++i) BlurPlane(planes(0, i), planes.stack.size, kernel);
  }

  // To a half or a quarter of the size.
  void Downsample(const PlaneSlice& from, const PlaneSlice& to) const {
    const int size = to.stack.size;
    std::optional<Planes> intermediate;
    if (from.stack.size > 2 * size) intermediate.emplace(1, 2 * size, 2 * size);
    for (int i = 0; i < from.count; ++i) {
      if (intermediate) Halve(from(0, i), intermediate->row(0, 0), 2 * size);
      Halve(intermediate ? intermediate->row(0, 0) : from(0, i), to(0, i), size);
    }
  }

  void WeightedMeans(const PlaneSlice& planes, const PlaneSlice& weight_plane,
                     const PlaneSlice& means) const {
    for (int plane = 0; plane < planes.count; ++plane) {
      const float *values = planes(0, plane), *weights = weight_plane(0, 0);
      Real sum = 0.f, total = 0.f;
      for (int i = 0; i < planes.stack.area(); i += kLanes) {
        sum = sum + Load(values + i) * Load(weights + i);
        total = total + Load(weights + i);
      }
      *means(0, plane) = WeightedMean(SumLanes(sum), SumLanes(total));
    }
  }

  // Each element of `to` gets the maximum score within its 3 x 3 neighbourhood. Most scores are 0,
  // so this scatters the others.
  void MaxPool(const PlaneSlice& scores, const PlaneSlice& to) const {
    const int width = scores.stack.size, factor = width / kRegionSize;
    float* out = to(0, 0);
    std::fill_n(out, to.stack.area(), 0.f);
    for (int first = 0; first < scores.stack.area(); first += kLanes) {
      const float* values = scores(0, 0) + first;
      if (!Any(Load(values) > 0.f)) continue;
      for (int lane = 0; lane < kLanes; ++lane) {
        const int row = first / width / factor, column = (first % width + lane) / factor;
        if (column < kMoleBorder || column >= kRegionSize - kMoleBorder) continue;
        for (int i = 0; values[lane] > 0 && i < 9; ++i) {
          float& element = out[(row + i / 3 - 1) * kRegionSize + column + i % 3 - 1];
          element = std::max(element, values[lane]);
        }
      }
    }
  }
};

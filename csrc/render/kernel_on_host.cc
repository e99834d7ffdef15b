#include "render/kernel.h"

namespace fagans {

void RenderAsKernel(const RenderJob& job) {
  const scalar::PackedImage source(job.source), target(job.source);
  std::optional<scalar::PackedImage> keep;
  if (job.keep) keep.emplace(*job.keep);
  const scalar::KernelArguments arguments{
      source.image.data,
      target.image.data,
      keep ? reinterpret_cast<const std::uint8_t*>(keep->image.data) : nullptr,
      job.source.width,
      job.source.height,
      job.layers.data(),
      static_cast<int>(job.layers.size())};
  WithFormat(job.source, [&](auto sample, auto channels) {
    for (const Layer& layer : job.layers) {
      const Box box = layer.box & job.source.box();
      for (int y = box.top; y < box.bottom; ++y) {
        for (int x = box.left; x < box.right; ++x) {
          scalar::RenderPixel<decltype(sample), decltype(channels)::value>(arguments, x, y);
        }
      }
    }
  });
  CopyImage(target.image, job.target, 1);
}

}  // namespace fagans

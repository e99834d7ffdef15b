#include "gpu/render.h"

#include <numeric>

namespace fagans::gpu {
namespace {

const Image& Written(const ImageCopy& copy) { return copy.to; }
const Image& Written(const RenderPart& part) { return part.out; }

// Members that follow each other and have one format go together, with threads for the largest.
// One that is far smaller starts a new launch, or most of its threads would be idle.
template <typename Member, typename Choose>
void LaunchAll(Transfers& transfers, const std::vector<Member>& members, Choose kernel_for) {
  if (members.empty()) return;
  const Member* on_device = transfers.Upload(members.data(), members.size());
  for (std::size_t first = 0, end; first < members.size(); first = end) {
    const Image& leader = Written(members[first]);
    Extent extent{0, 0, 0};
    double pixels = 0;
    for (end = first; end < members.size() && extent.count < kMaxPerLaunch; ++end) {
      const Image& image = Written(members[end]);
      const Extent grown{std::max(extent.width, image.width), std::max(extent.height, image.height),
                         extent.count + 1};
      pixels += 1.0 * image.width * image.height;
      const bool sparse = 1.0 * grown.width * grown.height * grown.count > 4 * pixels;
      if (sparse || image.depth != leader.depth || image.channels != leader.channels) break;
      extent = grown;
    }
    WithFormat(leader, [&](auto sample, auto channels) {
      transfers.stream.Launch(kernel_for(sample, channels, on_device + first), extent);
    });
  }
}

void CopyAll(Transfers& transfers, const std::vector<ImageCopy>& copies) {
  LaunchAll(transfers, copies, [](auto sample, auto, const ImageCopy* members) {
    return CopyKernel<decltype(sample)>{members};
  });
}

// Whether both lie alike in one piece of memory each, channels last or first.
bool IsPlainCopy(const Image& from, const Image& to) {
  const std::ptrdiff_t sample = from.sample_size(), row = from.pixel_stride * from.width;
  const bool planar = from.pixel_stride == sample && from.channel_stride == row * from.height;
  return (from.packed() || planar) && from.row_stride == row && to.row_stride == row &&
         to.pixel_stride == from.pixel_stride && to.channel_stride == from.channel_stride;
}

std::vector<Layer> UploadLayers(Transfers& transfers, const DeviceRenderJob& job) {
  std::vector<Layer> layers;
  for (const auto& [edit, strengths, gain_on_device] : job.edits) {
    Layer& layer = layers.emplace_back(edit, strengths, job.bgr, !gain_on_device);
    layer.edit.mesh = transfers.Upload(edit.mesh);
    if (!gain_on_device) layer.edit.gain = transfers.Upload(edit.gain);
  }
  return layers;
}

}  // namespace

void Render(Transfers& transfers, const std::vector<DeviceRenderJob>& jobs) {
  std::vector<ImageCopy> before, after, homeward;
  std::vector<RenderPart> parts;
  for (const DeviceRenderJob& job : jobs) {
    const bool direct = job.target_on_device && job.target.data != job.source.data;
    if (direct && IsPlainCopy(job.source, job.target)) {
      transfers.stream.Copy(job.target.data, job.source.data, job.source.packed_bytes());
    } else if (direct) {
      before.push_back({job.source, job.target});
    }
    if (job.edits.empty()) continue;
    const std::vector<Layer> layers = UploadLayers(transfers, job);
    const Layer* on_device = transfers.Upload(layers.data(), layers.size());
    const Image keep = job.keep ? transfers.Upload(*job.keep) : Image{};
    for (const Layer& layer : layers) {
      const Box box = layer.box & job.source.box();
      if (box.empty()) continue;
      // In place, threads read each other's pixels, so none is written until all are done.
      const Image place = job.target.Part(box),
                  out = direct ? place : transfers.device.TakeLike(place);
      parts.push_back({job.source, keep, on_device, static_cast<int>(layers.size()), box, out});
      if (!direct) (job.target_on_device ? after : homeward).push_back({out, place});
    }
  }
  CopyAll(transfers, before);
  LaunchAll(transfers, parts, [](auto sample, auto channels, const RenderPart* members) {
    return RenderKernel<decltype(sample), decltype(channels)::value>{members};
  });
  for (ImageCopy& copy : homeward)
    copy.from.data = transfers.Download(copy.from.data, copy.from.packed_bytes());
  CopyAll(transfers, after);
  transfers.stream.Wait();
  for (const ImageCopy& copy : homeward) CopyImage(copy.from, copy.to, transfers.threads);
}

std::pair<float, float> Range(Transfers& transfers, const Image& image) {
  Pair* on_device = transfers.device.Take<Pair>(image.height);
  transfers.stream.Reduce(RowRange{{}, image, on_device}, image.width * image.channels,
                          image.height);
  const Pair* rows = transfers.Download(on_device, image.height);
  transfers.stream.Wait();
  const Pair range =
      std::accumulate(rows, rows + image.height, Maximising::Nothing(), Maximising::Join);
  return {-range.second, range.first};
}

}  // namespace fagans::gpu

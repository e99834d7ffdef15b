#include "gpu/render.h"

#include <numeric>

namespace fagans::gpu {
namespace {

const Image& Destination(const ImageCopy& copy) { return copy.to; }
const Image& Destination(const RenderPart& part) { return part.out; }

// Consecutive members of one format share a launch, sized for the largest. A member that would
// leave most of the threads idle starts a new launch.
template <typename Member, typename Choose>
void LaunchAll(Transfers& transfers, const std::vector<Member>& members, Choose kernel_for) {
  if (members.empty()) return;
  const Member* on_device = transfers.Upload(members.data(), members.size());
  for (std::size_t first = 0, end; first < members.size(); first = end) {
    const Image& first_image = Destination(members[first]);
    Extent extent{0, 0, 0};
    double pixels = 0;
    for (end = first; end < members.size() && extent.count < kMaxPerLaunch; ++end) {
      const Image& image = Destination(members[end]);
      const Extent grown{std::max(extent.width, image.width), std::max(extent.height, image.height),
                         extent.count + 1};
      pixels += 1.0 * image.width * image.height;
      const bool sparse = 1.0 * grown.width * grown.height * grown.count > 4 * pixels;
      if (sparse || image.depth != first_image.depth || image.channels != first_image.channels)
        break;
      extent = grown;
    }
    DispatchFormat(first_image, [&](auto sample, auto channels) {
      transfers.stream.Launch(kernel_for(sample, channels, on_device + first), extent);
    });
  }
}

void CopyAll(Transfers& transfers, const std::vector<ImageCopy>& copies) {
  LaunchAll(transfers, copies, [](auto sample, auto, const ImageCopy* members) {
    return CopyKernel<decltype(sample)>{members};
  });
}

// Whether both are contiguous with the same layout, channels last or first.
bool IsPlainCopy(const Image& from, const Image& to) {
  const std::ptrdiff_t sample = from.sample_size(), row = from.pixel_stride * from.width;
  const bool planar = from.pixel_stride == sample && from.channel_stride == row * from.height;
  return (from.packed() || planar) && from.row_stride == row && to.row_stride == row &&
         to.pixel_stride == from.pixel_stride && to.channel_stride == from.channel_stride;
}

std::vector<Layer> UploadLayers(Transfers& transfers, const RenderRequest& request) {
  std::vector<Layer> layers;
  for (const auto& [edit, factors, gain_on_device] : request.layers) {
    Layer& layer = layers.emplace_back(edit, factors, request.bgr, !gain_on_device);
    layer.edit.mesh = transfers.Upload(edit.mesh);
    if (!gain_on_device) layer.edit.gain = transfers.Upload(edit.gain);
  }
  return layers;
}

}  // namespace

void Render(Transfers& transfers, const std::vector<RenderRequest>& requests) {
  std::vector<ImageCopy> before, after, to_host;
  std::vector<RenderPart> parts;
  for (const RenderRequest& request : requests) {
    const bool direct = request.target_on_device && request.target.data != request.source.data;
    if (direct && IsPlainCopy(request.source, request.target)) {
      transfers.stream.Copy(request.target.data, request.source.data,
                            request.source.packed_bytes());
    } else if (direct) {
      before.push_back({request.source, request.target});
    }
    if (request.layers.empty()) continue;
    const std::vector<Layer> layers = UploadLayers(transfers, request);
    const Layer* on_device = transfers.Upload(layers.data(), layers.size());
    const Image keep = request.keep ? transfers.Upload(*request.keep) : Image{};
    for (const Layer& layer : layers) {
      const Box box = layer.box & request.source.box();
      if (box.empty()) continue;
      // In place, threads read each other's pixels, so none is written until all are done.
      const Image target_part = request.target.Subimage(box),
                  out = direct ? target_part : transfers.device.AllocateLike(target_part);
      parts.push_back({request.source, keep, on_device, static_cast<int>(layers.size()), box, out});
      if (!direct) (request.target_on_device ? after : to_host).push_back({out, target_part});
    }
  }
  CopyAll(transfers, before);
  LaunchAll(transfers, parts, [](auto sample, auto channels, const RenderPart* members) {
    return RenderKernel<decltype(sample), decltype(channels)::value>{members};
  });
  for (ImageCopy& copy : to_host)
    copy.from.data = transfers.Download(copy.from.data, copy.from.packed_bytes());
  CopyAll(transfers, after);
  transfers.stream.Wait();
  for (const ImageCopy& copy : to_host) CopyImage(copy.from, copy.to, transfers.threads);
}

std::pair<float, float> Range(Transfers& transfers, const Image& image) {
  Pair* on_device = transfers.device.Allocate<Pair>(image.height);
  transfers.stream.Reduce(RowRangeReduction{{}, image, on_device}, image.width * image.channels,
                          image.height);
  const Pair* rows = transfers.Download(on_device, image.height);
  transfers.stream.Wait();
  const Pair range =
      std::accumulate(rows, rows + image.height, MaxReduction::Identity(), MaxReduction::Combine);
  return {-range.second, range.first};
}

}  // namespace fagans::gpu

#include "gpu/search_program.h"

namespace fagans::gpu {
namespace {

constexpr int kPointValues = 3 * kLandmarkCount;

}  // namespace

SearchProgram::SearchProgram(Stream& stream, const BindNetwork& bind, int batch,
                             const DetectorSpec* detector, const MeshSpec* mesh)
    : Program(stream, bind, batch), mesh_(mesh) {
  if (detector) {
    const int count = static_cast<int>(detector->anchors.size());
    const Mirrored<Point> anchors = Mirror<Point>(count);
    std::copy_n(detector->anchors.begin(), count, anchors.host);
    stream_.Copy(anchors.device, anchors.host, count * sizeof(Point));
    view_ = ReserveStack(3, detector->size);
    found_ = Mirror<Detections>();
    decode_ = {{detector->size, anchors.device, count, detector->min_score},
               ReserveStack(count * kValuesPerAnchor),
               ReserveStack(count),
               squares_.device,
               Reserve<int>(count),
               found_.device};
    detect_ = Bind(detector->network, {AsTensor("image", view_), AsTensor("boxes", decode_.boxes),
                                       AsTensor("logits", decode_.logits)});
  }
  if (mesh) {
    face_ = ReserveStack(3, kMeshInputSize);
    points_ = Mirror<float>(kPointValues);
    presence_ = Mirror<float>();
    trace_ = Bind(mesh->network,
                  {AsTensor("image", face_), AsTensor("points", {points_.device, kPointValues}),
                   AsTensor("presence", {presence_.device, 1})});
  }
}

void SearchProgram::Start(const std::vector<CropRequest>& crops,
                          const std::vector<Square>& squares) {
  Fill(crops_, crops);
  Fill(squares_, squares);
  Replay(graph_, [this] { Enqueue(); });
}

void SearchProgram::Enqueue() {
  Upload(crops_);
  if (detect_) {
    Upload(squares_);
    CropFor(view_, true);
    stream_.Call(detect_);
    stream_.Launch(decode_, {1, 1, batch_});
    if (trace_) stream_.Launch(AimKernel{found_.device, crops_.device}, {1, 1, batch_});
    Download(found_);
  }
  if (trace_) {
    CropFor(face_, false);
    stream_.Call(trace_);
    Download(points_);
    Download(presence_);
  }
}

void SearchProgram::CropFor(const Stack& input, bool for_detector) {
  stream_.Launch(CropKernel{crops_.device, input}, Over(input));
  stream_.Reduce(Brightest{{}, input, brightest_}, 3 * input.area(), batch_);
  stream_.Launch(LightKernel{input, brightest_, for_detector}, Over(input));
}

std::optional<TracedFace> SearchProgram::traced(int member) const {
  if (!trace_ || (detect_ && detections(member).count == 0)) return {};
  const Square& face = detect_ ? detections(member).best_first[0].square : squares_.host[member];
  return PlaceLandmarks(mesh_->anatomy, points_.host + member * kPointValues,
                        presence_.host[member], face);
}

}  // namespace fagans::gpu

#include "gpu/search_program.h"

namespace fagans::gpu {
namespace {

constexpr int kPointValues = 3 * kLandmarkCount;

}  // namespace

SearchProgram::SearchProgram(Stream& stream, const BindNetwork& bind, int batch,
                             const DetectorSpec* detector, const LandmarkerSpec* landmarker)
    : Program(stream, bind, batch), landmarker_(landmarker) {
  if (detector) {
    const int count = static_cast<int>(detector->anchors.size());
    const MirroredBuffer<Point> anchors = ReserveMirrored<Point>(count);
    std::copy_n(detector->anchors.begin(), count, anchors.host);
    stream_.Copy(anchors.device, anchors.host, count * sizeof(Point));
    view_ = ReserveStack(3, detector->size);
    found_ = ReserveMirrored<Detections>();
    decode_ = {{detector->size, anchors.device, count, detector->min_score},
               ReserveStack(count * kValuesPerAnchor),
               ReserveStack(count),
               rois_.device,
               Reserve<int>(count),
               found_.device};
    run_detector_ =
        Bind(detector->network, {AsTensor("image", view_), AsTensor("boxes", decode_.boxes),
                                 AsTensor("logits", decode_.logits)});
  }
  if (landmarker) {
    face_ = ReserveStack(3, kMeshInputSize);
    points_ = ReserveMirrored<float>(kPointValues);
    presence_ = ReserveMirrored<float>();
    run_landmarker_ = Bind(landmarker->network, {AsTensor("image", face_),
                                                 AsTensor("points", {points_.device, kPointValues}),
                                                 AsTensor("presence", {presence_.device, 1})});
  }
}

void SearchProgram::Start(const std::vector<CropRequest>& crops, const std::vector<Roi>& rois) {
  Fill(crops_, crops);
  Fill(rois_, rois);
  RunGraph(graph_, [this] { Enqueue(); });
}

void SearchProgram::Enqueue() {
  Upload(crops_);
  if (run_detector_) {
    Upload(rois_);
    EnqueueCrop(view_, true);
    stream_.Call(run_detector_);
    stream_.Launch(decode_, {1, 1, batch_});
    if (run_landmarker_)
      stream_.Launch(LandmarkCropKernel{found_.device, crops_.device}, {1, 1, batch_});
    Download(found_);
  }
  if (run_landmarker_) {
    EnqueueCrop(face_, false);
    stream_.Call(run_landmarker_);
    Download(points_);
    Download(presence_);
  }
}

void SearchProgram::EnqueueCrop(const PlaneStack& input, bool for_detector) {
  stream_.Launch(CropKernel{crops_.device, input}, ExtentOf(input));
  stream_.Reduce(PeakReduction{{}, input, peaks_}, 3 * input.area(), batch_);
  stream_.Launch(LightingKernel{input, peaks_, for_detector}, ExtentOf(input));
}

std::optional<Landmarks> SearchProgram::landmarks(int member) const {
  if (!run_landmarker_ || (run_detector_ && detections(member).count == 0)) return {};
  const Roi& face = run_detector_ ? detections(member).items[0].roi : rois_.host[member];
  return PlaceLandmarks(landmarker_->roi_layout, points_.host + member * kPointValues,
                        presence_.host[member], face);
}

}  // namespace fagans::gpu

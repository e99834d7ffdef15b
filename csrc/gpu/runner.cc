#include "gpu/runner.h"

namespace fagans::gpu {
namespace {

CropRequest MakeCropRequest(const CropSource& source, const Similarity& to_photo, int size,
                            bool black_outside, bool rough) {
  if (source.is_crop) return {source.image, {{1, 0, 0, 0, 1, 0}, size, false, false, false}};
  return {source.image, {AsAffine(to_photo), size, source.bgr, black_outside, rough}};
}

// The nonzero part plus a border of zeros, since the renderer interpolates up to the planes' edge.
Box NonzeroBox(const PlanesView& gain) {
  Box box{gain.width, gain.height, 0, 0};
  for (int plane = 0; plane < gain.count; ++plane) {
    for (int y = 0; plane != kLevel && plane != kBlemish && y < gain.height; ++y) {
      const float* row = Row(gain, plane, y);
      int left = 0, right = gain.width;
      while (left < right && row[left] == 0) ++left;
      while (left < right && row[right - 1] == 0) --right;
      if (left < right) box = box | Box{left, y, right, y + 1};
    }
  }
  if (box.empty()) return {0, 0, kMinPlaneSize, kMinPlaneSize};
  return Box{box.left - kMinPlaneSize, box.top - kMinPlaneSize, box.right + kMinPlaneSize,
             box.bottom + kMinPlaneSize} &
         Box{0, 0, gain.width, gain.height};
}

}  // namespace

Runner::Runner(std::unique_ptr<Stream> stream, RunnerSpec spec, BindNetwork bind)
    : stream_(std::move(stream)),
      spec_(std::move(spec)),
      bind_(std::move(bind)),
      transfers_(*stream_, spec_.threads) {}

Runner::~Runner() { Finish(true); }

std::vector<SearchResult> Runner::Search(const std::vector<SearchRequest>& requests) {
  std::map<std::pair<int, bool>, std::vector<int>> pending;
  for (int i = 0; i < static_cast<int>(requests.size()); ++i)
    pending[{requests[i].detector, requests[i].with_landmarks}].push_back(i);

  std::vector<SearchResult> results(requests.size());
  for (std::size_t done = 0; done < requests.size();) {
    // One batch of each kind at a time, since a program has one set of buffers.
    std::vector<std::pair<const SearchProgram*, std::vector<int>>> started;
    for (auto& [key, all] : pending) {
      if (all.empty()) continue;
      const auto [index, with_landmarks] = key;
      const int count = std::min<int>(all.size(), kMaxBatch), batch = GraphBatch(count);
      const std::vector<int> members(all.end() - count, all.end());
      all.resize(all.size() - count);
      const DetectorSpec* detector = index < 0 ? nullptr : &spec_.detectors.at(index);
      std::vector<CropRequest> crops;
      std::vector<Roi> rois;
      for (const int i : members) {
        const Roi view = detector ? requests[i].roi : MeshView(requests[i].roi);
        const int size = detector ? detector->size : kMeshInputSize;
        crops.push_back(
            MakeCropRequest(requests[i].source, Placement(view, size), size, detector, true));
        rois.push_back(requests[i].roi);
      }
      SearchProgram& program =
          searches_
              .try_emplace({index, with_landmarks, batch}, *stream_, bind_, batch, detector,
                           with_landmarks ? &spec_.landmarker : nullptr)
              .first->second;
      program.Start(crops, rois);
      started.emplace_back(&program, members);
    }
    stream_->Wait();
    for (const auto& [program, members] : started) {
      for (int member = 0; member < static_cast<int>(members.size()); ++member, ++done) {
        SearchResult& result = results[members[member]];
        result.landmarks = program->landmarks(member);
        if (requests[members[member]].detector < 0) continue;
        const Detections& found = program->detections(member);
        result.detections.assign(found.items, found.items + found.count);
      }
    }
  }
  return results;
}

std::vector<PlanesView> Runner::StartAppearance(const std::vector<AppearanceRequest>& requests,
                                                int crop_size, bool heal) {
  stream_->WaitForEvent();  // The previous batch may not have read its requests yet.
  const int batch = GraphBatch(static_cast<int>(requests.size()));
  AppearanceProgram& program = appearances_
                                   .try_emplace({crop_size, heal, batch}, *stream_, bind_, batch,
                                                spec_.appearance, crop_size, heal)
                                   .first->second;
  std::vector<CropRequest> crops;
  std::vector<FaceInputs> faces;
  std::vector<Operations> given;
  std::vector<PlanesView> gains;
  for (const AppearanceRequest& request : requests) {
    float* gain = nullptr;
    if (program.has_gain()) {
      gain = transfers_.device.Allocate<float>(kGainPlaneCount * crop_size * crop_size);
      gains.push_back({gain, kGainPlaneCount, crop_size, crop_size});
    }
    crops.push_back(MakeCropRequest(request.source, request.to_photo, crop_size, false, false));
    faces.push_back({request.outlines, WarpBounds(request.outlines.oval, spec_.band),
                     request.blemish_share, request.share, gain});
    if (const auto& operations = request.operations) {
      constexpr int kMaskValues = kLearnedMaskCount * kRegionSize * kRegionSize;
      given.push_back(
          {transfers_.Pin(operations->amounts, kAmountCount * kAmountSize * kAmountSize),
           transfers_.Pin(operations->strengths, kStrengthCount),
           program.has_masks() ? transfers_.Pin(operations->masks, kMaskValues) : nullptr});
    }
  }
  program.Start(crops, faces, given);
  started_ = &program;
  return gains;
}

const AppearanceProgram& Runner::WaitForSummaries() {
  if (!started_) throw std::logic_error("no batch of faces has been started");
  stream_->WaitForEvent();
  return *started_;
}

Gain Runner::FetchGain(const PlanesView& gain) {
  PlanesView whole = gain;
  whole.data = transfers_.Download(gain.data, gain.count * gain.height * gain.width);
  stream_->Wait();
  const Box box = NonzeroBox(whole);
  Planes planes(gain.count, box.height(), box.width());
  for (int plane = 0; plane < gain.count; ++plane) {
    for (int y = 0; y < box.height(); ++y)
      std::copy_n(Row(whole, plane, box.top + y) + box.left, box.width(), planes.row(plane, y));
  }
  return {std::move(planes), box};
}

void Runner::Finish(bool failed) {
  try {
    stream_->Wait();
  } catch (const std::exception&) {
    if (!failed) throw;  // Otherwise the first error is already being raised.
  }
  started_ = nullptr;
  transfers_.device.Reset(!failed);
  transfers_.pinned.Reset(!failed);
  if (!failed) return;
  searches_.clear();
  appearances_.clear();
}

}  // namespace fagans::gpu

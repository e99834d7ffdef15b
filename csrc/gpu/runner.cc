#include "gpu/runner.h"

namespace fagans::gpu {
namespace {

CropRequest RequestFor(const CropSource& source, const Similarity& to_photo, int size,
                       bool black_outside, bool rough) {
  if (source.is_crop) return {source.image, {{1, 0, 0, 0, 1, 0}, size, false, false, false}};
  return {source.image, {AsAffine(to_photo), size, source.bgr, black_outside, rough}};
}

// With a border of zeros, since the renderer interpolates up to the planes' edge.
Box BoxInUse(const PlanesView& gain) {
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
  if (box.empty()) return {0, 0, kSmallestPlane, kSmallestPlane};
  return Box{box.left - kSmallestPlane, box.top - kSmallestPlane, box.right + kSmallestPlane,
             box.bottom + kSmallestPlane} &
         Box{0, 0, gain.width, gain.height};
}

}  // namespace

Runner::Runner(std::unique_ptr<Stream> stream, RunnerSpec spec, BindNetwork bind)
    : stream_(std::move(stream)),
      spec_(std::move(spec)),
      bind_(std::move(bind)),
      transfers_(*stream_, spec_.threads) {}

Runner::~Runner() { Finish(true); }

std::vector<Seen> Runner::Search(const std::vector<Look>& looks) {
  std::map<std::pair<int, bool>, std::vector<int>> waiting;
  for (int i = 0; i < static_cast<int>(looks.size()); ++i)
    waiting[{looks[i].detector, looks[i].trace}].push_back(i);

  std::vector<Seen> answers(looks.size());
  for (std::size_t done = 0; done < looks.size();) {
    // One batch of each kind at a time, since a program has one set of buffers.
    std::vector<std::pair<const SearchProgram*, std::vector<int>>> started;
    for (auto& [kind, all] : waiting) {
      if (all.empty()) continue;
      const auto [index, trace] = kind;
      const int count = std::min<int>(all.size(), kMaxBatch), batch = GraphBatch(count);
      const std::vector<int> members(all.end() - count, all.end());
      all.resize(all.size() - count);
      const DetectorSpec* detector = index < 0 ? nullptr : &spec_.detectors.at(index);
      std::vector<CropRequest> crops;
      std::vector<Square> squares;
      for (const int i : members) {
        const Square view = detector ? looks[i].square : MeshView(looks[i].square);
        const int size = detector ? detector->size : kMeshInputSize;
        crops.push_back(RequestFor(looks[i].source, Placement(view, size), size, detector, true));
        squares.push_back(looks[i].square);
      }
      SearchProgram& program = searches_
                                   .try_emplace({index, trace, batch}, *stream_, bind_, batch,
                                                detector, trace ? &spec_.mesh : nullptr)
                                   .first->second;
      program.Start(crops, squares);
      started.emplace_back(&program, members);
    }
    stream_->Wait();
    for (const auto& [program, members] : started) {
      for (int member = 0; member < static_cast<int>(members.size()); ++member, ++done) {
        Seen& seen = answers[members[member]];
        seen.traced = program->traced(member);
        if (looks[members[member]].detector < 0) continue;
        const Detections& found = program->detections(member);
        seen.detections.assign(found.best_first, found.best_first + found.count);
      }
    }
  }
  return answers;
}

std::vector<PlanesView> Runner::StartAppearance(const std::vector<Subject>& subjects, int crop_size,
                                                bool heal) {
  stream_->WaitForMark();  // The batch before may not have read its requests yet.
  const int batch = GraphBatch(static_cast<int>(subjects.size()));
  AppearanceProgram& program = appearances_
                                   .try_emplace({crop_size, heal, batch}, *stream_, bind_, batch,
                                                spec_.appearance, crop_size, heal)
                                   .first->second;
  std::vector<CropRequest> crops;
  std::vector<FaceRequest> faces;
  std::vector<GivenMoves> given;
  std::vector<PlanesView> gains;
  for (const Subject& subject : subjects) {
    float* gain = nullptr;
    if (program.has_gain()) {
      gain = transfers_.device.Take<float>(kGainPlaneCount * crop_size * crop_size);
      gains.push_back({gain, kGainPlaneCount, crop_size, crop_size});
    }
    crops.push_back(RequestFor(subject.source, subject.to_photo, crop_size, false, false));
    faces.push_back({subject.outlines, WithinReach(subject.outlines.oval, spec_.band),
                     subject.blemish_share, subject.share, gain});
    if (const auto& moves = subject.moves) {
      constexpr int kMaskValues = kLearnedMaskCount * kRegionSize * kRegionSize;
      given.push_back({transfers_.Pin(moves->amounts, kAmountCount * kAmountSize * kAmountSize),
                       transfers_.Pin(moves->dials, kStrengthCount),
                       program.has_masks() ? transfers_.Pin(moves->masks, kMaskValues) : nullptr});
    }
  }
  program.Start(crops, faces, given);
  started_ = &program;
  return gains;
}

const AppearanceProgram& Runner::Judged() {
  if (!started_) throw std::logic_error("no batch of faces has been started");
  stream_->WaitForMark();
  return *started_;
}

Gain Runner::FetchGain(const PlanesView& gain) {
  PlanesView whole = gain;
  whole.data = transfers_.Download(gain.data, gain.count * gain.height * gain.width);
  stream_->Wait();
  const Box box = BoxInUse(whole);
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
    if (!failed) throw;  // Otherwise the first error is on its way already.
  }
  started_ = nullptr;
  transfers_.device.Reset(!failed);
  transfers_.pinned.Reset(!failed);
  if (!failed) return;
  searches_.clear();
  appearances_.clear();
}

}  // namespace fagans::gpu

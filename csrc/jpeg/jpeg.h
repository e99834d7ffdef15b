#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "jpeg/components.h"

namespace fagans {

// A JPEG image as its DCT coefficients, so that changing some blocks leaves the others lossless.
// Invalid data throws std::invalid_argument. Not thread-safe.
class Jpeg {
 public:
  explicit Jpeg(std::string_view data);

  const CodedImage& picture() const { return picture_; }
  // Where the last scan ends in the data, with the end marker if that comes next.
  std::size_t end() const { return end_; }
  int scans() const { return scans_; }

  // With the source's tables, subsampling and progressive order, and no application segments.
  std::vector<JOCTET> Encode();

 private:
  void ReadScans(std::string_view data);

  Decompressor source_;
  std::deque<Coefficients> blocks_;
  CodedImage picture_;
  std::size_t end_ = 0;
  int scans_ = 0;
};

}  // namespace fagans

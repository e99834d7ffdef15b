#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "image/image.h"
#include "jpeg/coefficients.h"

namespace fagans {

// A JPEG picture that remembers its DCT coefficients, so that a change to some pixels costs the
// others nothing. Whatever is wrong with the data is thrown as std::invalid_argument.
class Jpeg {
 public:
  // Reads the header. `data` must outlive the object.
  explicit Jpeg(std::string_view data);
  Jpeg(const Jpeg&) = delete;

  int height() const { return source_.image_height; }
  int width() const { return source_.image_width; }
  // Grey, RGB, or CMYK with 0 for no ink.
  int channels() const { return source_.num_components; }

  // Once, and before the others. Returns where the picture ends in the data.
  std::size_t Decode(const Image& pixels);
  // Adds `after - before` to the picture, at (left, top). Where their edge is not the picture's,
  // they must be equal along it.
  void Amend(const Image& before, const Image& after, int left, int top);
  // With the source's tables, subsampling and progressive order, and no application segments.
  std::string Encode();

 private:
  struct Decompressor : jpeg_decompress_struct {
    ~Decompressor() { jpeg_destroy_decompress(this); }
  };

  void RequireDecoded() const;

  const std::string_view data_;
  jpeg_error_mgr errors_;
  Decompressor source_{};
  std::deque<Coefficients> components_;
  bool decoded_ = false;
};

}  // namespace fagans

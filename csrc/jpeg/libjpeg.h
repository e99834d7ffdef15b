// RAII wrappers of libjpeg's objects. Its errors are thrown as std::invalid_argument.
#pragma once

// jpeglib.h needs these first.
#include <cstddef>
#include <cstdio>

#include <jpeglib.h>

#include <jerror.h>

#include <stdexcept>

namespace fagans {

[[noreturn]] inline void ThrowJpegError(j_common_ptr info) {
  char message[JMSG_LENGTH_MAX];
  info->err->format_message(info, message);
  throw std::invalid_argument(message);
}

template <typename Info>
struct JpegObject : Info {
  JpegObject() : Info{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = ThrowJpegError;
    errors.emit_message = [](j_common_ptr, int) {};
  }
  JpegObject(const JpegObject&) = delete;
  ~JpegObject() { jpeg_destroy(common()); }

  j_common_ptr common() { return reinterpret_cast<j_common_ptr>(static_cast<Info*>(this)); }

  jpeg_error_mgr errors;
};

struct Compressor : JpegObject<jpeg_compress_struct> {
  Compressor() { jpeg_create_compress(this); }
};

struct Decompressor : JpegObject<jpeg_decompress_struct> {
  Decompressor() { jpeg_create_decompress(this); }
};

}  // namespace fagans

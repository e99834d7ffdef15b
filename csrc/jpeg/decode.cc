#include "jpeg/decode.h"

#include <array>
#include <cstring>
#include <functional>

namespace fagans {
namespace {

// A part of a component, which libjpeg accesses as a virtual array.
struct Window {
  Coefficients* blocks;
  int left, top;
  std::array<JBLOCKROW, MAX_SAMP_FACTOR> rows;
};

jvirt_barray_ptr NextWindow(j_common_ptr info, int, boolean, JDIMENSION, JDIMENSION, JDIMENSION) {
  auto* window = static_cast<Window*>(info->client_data);
  info->client_data = window + 1;
  return reinterpret_cast<jvirt_barray_ptr>(window);
}

JBLOCKARRAY OpenWindow(j_common_ptr, jvirt_barray_ptr handle, JDIMENSION first, JDIMENSION count,
                       boolean) {
  Window& window = *reinterpret_cast<Window*>(handle);
  JBLOCKARRAY rows = window.blocks->Rows(window.top + first, count, false);
  for (JDIMENSION y = 0; y < count; ++y) window.rows.at(y) = rows[y] + window.left;
  return window.rows.data();
}

// libjpeg decodes only files, so this makes a progressive file of the part's size. Its only scan is
// empty, so the decoder outputs the blocks that are already in its virtual arrays.
std::vector<JOCTET> EmptyFile(const CodedImage& picture, const Box& part) {
  std::vector<int> bytes{0xFF, 0xD8, 0xFF, 0xC2, 0, 8 + 3 * picture.count(), BITS_IN_JSAMPLE};
  for (int side : {part.height(), part.width()}) bytes.insert(bytes.end(), {side >> 8, side & 255});
  bytes.push_back(picture.count());
  for (int c = 0; c < picture.count(); ++c) {
    const int h_factor = picture.mcu_width / DCTSIZE / picture.components[c].subsampling_x;
    const int v_factor = picture.mcu_height / DCTSIZE / picture.components[c].subsampling_y;
    bytes.insert(bytes.end(), {c, h_factor << 4 | v_factor, c});
  }
  // The scan refines the last bit of the first component's DC coefficients.
  bytes.insert(bytes.end(), {0xFF, 0xDA, 0, 8, 1, 0, 0, 0, 0, 0x10, 0xFF, 0xD9});
  return {bytes.begin(), bytes.end()};
}

}  // namespace

void DecodePart(const CodedImage& picture, const Box& box, const Image& pixels) {
  // Whole MCUs, with a margin for upsampling the chroma.
  constexpr int kMargin = 8;
  const int mcu_x = picture.mcu_width, mcu_y = picture.mcu_height;
  const Box part = pixels.box() & Box{std::max(box.left - kMargin, 0) / mcu_x * mcu_x,
                                      std::max(box.top - kMargin, 0) / mcu_y * mcu_y,
                                      box.right + kMargin, box.bottom + kMargin};
  const std::vector<JOCTET> file = EmptyFile(picture, part);
  Decompressor decoder;
  jpeg_mem_src(&decoder, file.data(), file.size());
  jpeg_read_header(&decoder, TRUE);
  std::vector<Window> windows;
  for (const Component& component : picture.components) {
    *(decoder.comp_info[windows.size()].quant_table = jpeg_alloc_quant_table(decoder.common())) =
        *component.quant_table;
    windows.push_back({component.blocks,
                       part.left / DCTSIZE / component.subsampling_x,
                       part.top / DCTSIZE / component.subsampling_y,
                       {}});
  }
  decoder.client_data = windows.data();
  decoder.mem->request_virt_barray = NextWindow;
  decoder.mem->access_virt_barray = OpenWindow;
  decoder.jpeg_color_space = picture.space;
  decoder.buffered_image = TRUE;
  decoder.do_block_smoothing = FALSE;
  jpeg_start_decompress(&decoder);
  jpeg_start_output(&decoder, 1);

  std::vector<JSAMPLE> line(part.width() * picture.count());
  JSAMPROW row = line.data();
  const JSAMPLE* wanted = row + (box.left - part.left) * picture.count();
  for (int y = part.top; y < box.bottom; ++y) {
    jpeg_read_scanlines(&decoder, &row, 1);
    if (picture.count() == 4) std::transform(line.begin(), line.end(), row, std::bit_not<>());
    if (y >= box.top) std::memcpy(pixels.at(box.left, y), wanted, box.width() * picture.count());
  }
}

void DecodePreview(const CodedImage& picture, const Image& preview) {
  const int width = preview.width, count = picture.count();
  std::vector<float> planes(count * width);
  for (int y = 0; y < preview.height; ++y) {
    for (int c = 0; c < count; ++c) {
      const Component& component = picture.components[c];
      const JCOEF* dc = component.blocks->DcValues(y / component.subsampling_y);
      const float step = component.quant_table->quantval[0] / float{DCTSIZE};
      float* plane = &planes[c * width];
      for (int first = 0; first < component.subsampling_x; ++first) {
        for (int x = first, i = 0; x < width; x += component.subsampling_x)
          plane[x] = step * dc[i++];
      }
    }
    if (picture.is_ycc()) {
      for (float *luma = planes.data(), *end = luma + width; luma < end; ++luma) {
        const float grey = luma[0], blue = luma[width], red = luma[2 * width];
        luma[0] = grey + 1.402f * red;
        luma[width] = grey - 0.344136f * blue - 0.714136f * red;
        luma[2 * width] = grey + 1.772f * blue;
      }
    }
    auto* out = reinterpret_cast<JSAMPLE*>(preview.at(0, y));
    for (int c = 0; c < count; ++c) {
      const int flip = picture.is_inverted(c) ? MAXJSAMPLE : 0;
      for (int x = 0; x < width; ++x) {
        const int value = planes[c * width + x] + (CENTERJSAMPLE + 0.5f);
        out[x * count + c] = std::clamp(value, 0, MAXJSAMPLE) ^ flip;
      }
    }
  }
}

}  // namespace fagans

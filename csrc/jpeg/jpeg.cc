#include "jpeg/jpeg.h"

#include <algorithm>

#include "jpeg/huffman.h"

namespace fagans {
namespace {

// Real files have about ten. Each scan is a pass over the image, however few bytes it takes.
constexpr int kMaxScans = 100;
constexpr std::string_view kEndMarker = "\xFF\xD9";

// When data is missing or corrupt, libjpeg only warns, and fills in grey.
void ThrowIfPixelsAreLost(j_common_ptr info, int level) {
  if (level >= 0) return;
  switch (info->err->msg_code) {
    case JWRN_JPEG_EOF:  // libjpeg inserts an end marker, which a truncated scan then hits.
      ++info->err->num_warnings;
      return;
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC:
      ThrowJpegError(info);
  }
}

// Whether the scans so far have given every coefficient in full.
bool IsComplete(const jpeg_decompress_struct& info) {
  for (int c = 0; c < info.num_components; ++c) {
    if (!info.comp_info[c].quant_table) return false;  // Set by the component's first scan.
    if (info.progressive_mode &&
        std::count(info.coef_bits[c], info.coef_bits[c] + DCTSIZE2, 0) != DCTSIZE2) {
      return false;
    }
  }
  return true;
}

// An incomplete copy of a file ends in one repeated byte, which would decode without an error.
bool IsPadding(std::string_view data, std::size_t position) {
  constexpr std::size_t kRun = 16;  // The decoder reads up to 8 bytes ahead.
  return position >= kRun && position < data.size() &&
         data.find_first_not_of(data[position], position - kRun) > position;
}

jvirt_barray_ptr Handle(Coefficients& component) {
  return reinterpret_cast<jvirt_barray_ptr>(&component);
}

jvirt_barray_ptr AddComponent(j_common_ptr info, int, boolean, JDIMENSION columns, JDIMENSION rows,
                              JDIMENSION max_access_rows) {
  auto* components = static_cast<std::deque<Coefficients>*>(info->client_data);
  return Handle(components->emplace_back(columns, rows, max_access_rows));
}

JBLOCKARRAY OpenRows(j_common_ptr, jvirt_barray_ptr handle, JDIMENSION first, JDIMENSION count,
                     boolean writable) {
  return reinterpret_cast<Coefficients*>(handle)->Rows(first, count, writable);
}

struct Destination : jpeg_destination_mgr {
  Destination() {
    init_destination = [](j_compress_ptr info) { From(info).Flush(0); };
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      From(info).Flush(kSize);
      return TRUE;
    };
    term_destination = [](j_compress_ptr info) {
      From(info).Flush(kSize - From(info).free_in_buffer);
    };
  }

  static Destination& From(j_compress_ptr info) { return *static_cast<Destination*>(info->dest); }

  void Flush(std::size_t count) {
    written.insert(written.end(), buffer, buffer + count);
    next_output_byte = buffer;
    free_in_buffer = kSize;
  }

  static constexpr std::size_t kSize = 1 << 15;
  JOCTET buffer[kSize];
  std::vector<JOCTET> written;
};

}  // namespace

Jpeg::Jpeg(std::string_view data) {
  source_.errors.emit_message = ThrowIfPixelsAreLost;
  source_.client_data = &blocks_;
  source_.mem->request_virt_barray = AddComponent;
  source_.mem->access_virt_barray = OpenRows;
  jpeg_mem_src(&source_, reinterpret_cast<const JOCTET*>(data.data()), data.size());
  jpeg_read_header(&source_, TRUE);
  if (source_.jpeg_color_space == JCS_UNKNOWN) {
    throw std::invalid_argument("it is not grey, RGB or CMYK");
  }
  source_.buffered_image = TRUE;  // Keeps the coefficients.
  jpeg_start_decompress(&source_);
  ReadScans(data);

  const int max_h_factor = source_.max_h_samp_factor, max_v_factor = source_.max_v_samp_factor;
  picture_ = {static_cast<int>(source_.image_width),
              static_cast<int>(source_.image_height),
              max_h_factor * DCTSIZE,
              max_v_factor * DCTSIZE,
              source_.jpeg_color_space,
              {}};
  for (Coefficients& blocks : blocks_) {
    const jpeg_component_info& info = source_.comp_info[picture_.count()];
    const JQUANT_TBL* table = info.quant_table;
    if (!table || std::count(table->quantval, table->quantval + DCTSIZE2, 0)) {
      throw std::invalid_argument("a colour component is missing or has no quantisation table");
    }
    picture_.components.push_back(
        {&blocks, table, max_h_factor / info.h_samp_factor, max_v_factor / info.v_samp_factor});
  }
}

// Stops once the image is complete: some cameras put their own data in place of the end marker.
void Jpeg::ReadScans(std::string_view data) {
  const auto hit_eof = [&] { return source_.errors.num_warnings > 0; };
  for (int state; (state = jpeg_consume_input(&source_)) != JPEG_REACHED_EOI;) {
    if (state != JPEG_SCAN_COMPLETED) continue;
    if (++scans_ > kMaxScans) throw std::invalid_argument("too many scans");
    const std::size_t unread = source_.src->bytes_in_buffer + (source_.unread_marker ? 2 : 0);
    end_ = data.size() - (hit_eof() ? 0 : unread);
    if (IsComplete(source_)) break;
  }
  // The arithmetic decoder treats missing data as zeros, without a warning.
  if ((hit_eof() && (source_.arith_code || !IsComplete(source_))) ||
      (IsPadding(data, end_) && data.find(kEndMarker, end_) == data.npos)) {
    throw std::invalid_argument("it is cut short");
  }
  if (data.substr(end_, kEndMarker.size()) == kEndMarker) end_ += kEndMarker.size();
}

std::vector<JOCTET> Jpeg::Encode() {
  Compressor target;
  target.mem->access_virt_barray = OpenRows;
  Destination destination;
  destination.written.reserve(end_ + end_ / 4);
  target.dest = &destination;
  jpeg_copy_critical_parameters(&source_, &target);
  target.write_JFIF_header = target.write_Adobe_marker = FALSE;
  target.restart_interval = source_.restart_interval;
  if (source_.progressive_mode) {
    jpeg_simple_progression(&target);
  } else if (!source_.arith_code) {
    AdoptHuffmanTables(source_, target);
  }
  std::vector<jvirt_barray_ptr> handles;
  for (Coefficients& component : blocks_) handles.push_back(Handle(component));
  jpeg_write_coefficients(&target, handles.data());
  jpeg_finish_compress(&target);
  return std::move(destination.written);
}

}  // namespace fagans

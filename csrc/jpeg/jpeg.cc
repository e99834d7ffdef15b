#include "jpeg/jpeg.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "jpeg/amend.h"

namespace fagans {
namespace {

// Real files have about ten. Each scan is a pass over the picture, however few bytes it takes.
constexpr int kMostScans = 100;

[[noreturn]] void Throw(j_common_ptr info) {
  char message[JMSG_LENGTH_MAX];
  info->err->format_message(info, message);
  throw std::invalid_argument(message);
}

// libjpeg only warns where pixels are missing or wrong, and goes on with grey.
void ThrowIfPixelsAreLost(j_common_ptr info, int level) {
  if (level >= 0) return;
  switch (info->err->msg_code) {
    case JWRN_JPEG_EOF:  // In a single scan, a loss of more than the end marker is JWRN_HIT_MARKER.
      if (!jpeg_has_multiple_scans(reinterpret_cast<j_decompress_ptr>(info))) return;
      [[fallthrough]];
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC:
      Throw(info);
  }
}

jvirt_barray_ptr Handle(Coefficients& component) {
  return reinterpret_cast<jvirt_barray_ptr>(&component);
}

jvirt_barray_ptr AddComponent(j_common_ptr info, int, boolean, JDIMENSION columns, JDIMENSION rows,
                              JDIMENSION most_rows_at_once) {
  auto* components = static_cast<std::deque<Coefficients>*>(info->client_data);
  return Handle(components->emplace_back(columns, rows, most_rows_at_once));
}

JBLOCKARRAY OpenRows(j_common_ptr, jvirt_barray_ptr handle, JDIMENSION first, JDIMENSION count,
                     boolean writable) {
  return reinterpret_cast<Coefficients*>(handle)->Rows(first, count, writable);
}

struct Destination : jpeg_destination_mgr {
  Destination() {
    init_destination = [](j_compress_ptr info) { Of(info).Take(0); };
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      Of(info).Take(kSize);
      return TRUE;
    };
    term_destination = [](j_compress_ptr info) { Of(info).Take(kSize - Of(info).free_in_buffer); };
  }

  static Destination& Of(j_compress_ptr info) { return *static_cast<Destination*>(info->dest); }

  void Take(std::size_t count) {
    written.append(reinterpret_cast<const char*>(buffer), count);
    next_output_byte = buffer;
    free_in_buffer = kSize;
  }

  static constexpr std::size_t kSize = 1 << 15;
  JOCTET buffer[kSize];
  std::string written;
};

struct Compressor : jpeg_compress_struct {
  ~Compressor() { jpeg_destroy_compress(this); }
};

// What a change of each channel adds to a component. JPEG stores CMYK with 255 for no ink.
std::array<float, 4> Weights(J_COLOR_SPACE space, int component) {
  constexpr std::array<float, 4> kYcc[] = {{0.299f, 0.587f, 0.114f, 0},
                                           {-0.168736f, -0.331264f, 0.5f, 0},
                                           {0.5f, -0.418688f, -0.081312f, 0},
                                           {0, 0, 0, -1}};
  if (space == JCS_YCbCr || space == JCS_YCCK) return kYcc[component];
  std::array<float, 4> weights{};
  weights[component] = space == JCS_CMYK ? -1 : 1;
  return weights;
}

}  // namespace

Jpeg::Jpeg(std::string_view data) : data_(data) {
  source_.err = jpeg_std_error(&errors_);
  errors_.error_exit = Throw;
  errors_.emit_message = ThrowIfPixelsAreLost;
  jpeg_create_decompress(&source_);
  source_.client_data = &components_;
  source_.mem->request_virt_barray = AddComponent;
  source_.mem->access_virt_barray = OpenRows;
  jpeg_mem_src(&source_, reinterpret_cast<const JOCTET*>(data.data()), data.size());
  jpeg_read_header(&source_, TRUE);
  if (source_.jpeg_color_space == JCS_UNKNOWN) {
    throw std::invalid_argument("it is not grey, RGB or CMYK");
  }
}

std::size_t Jpeg::Decode(const Image& pixels) {
  source_.buffered_image = TRUE;  // Keeps the coefficients.
  source_.do_block_smoothing = FALSE;
  jpeg_start_decompress(&source_);
  const auto read_to_end = [&] {
    while (jpeg_consume_input(&source_) != JPEG_REACHED_EOI) {
      if (source_.input_scan_number > kMostScans) throw std::invalid_argument("too many scans");
    }
  };
  // A single scan is read as its rows are wanted, while their blocks are still in the cache.
  if (jpeg_has_multiple_scans(&source_)) read_to_end();
  jpeg_start_output(&source_, source_.input_scan_number);
  for (int y = 0; y < height(); ++y) {
    auto* row = reinterpret_cast<JSAMPROW>(pixels.at(0, y));
    jpeg_read_scanlines(&source_, &row, 1);
    if (channels() == 4) std::transform(row, row + 4 * width(), row, [](int v) { return 255 - v; });
  }
  read_to_end();
  for (int c = 0; c < channels(); ++c) {
    const JQUANT_TBL* table = source_.comp_info[c].quant_table;
    if (!table || std::count(table->quantval, table->quantval + DCTSIZE2, 0)) {
      throw std::invalid_argument("a colour component is missing or has no quantisation table");
    }
  }
  decoded_ = true;
  return data_.size() - source_.src->bytes_in_buffer;
}

void Jpeg::RequireDecoded() const {
  if (!decoded_) throw std::logic_error("the JPEG has not been decoded");
}

void Jpeg::Amend(const Image& before, const Image& after, int left, int top) {
  RequireDecoded();
  std::vector<Component> components;
  for (int c = 0; c < channels(); ++c) {
    const jpeg_component_info& info = source_.comp_info[c];
    components.push_back({&components_[c], info.quant_table->quantval,
                          Weights(source_.jpeg_color_space, c),
                          source_.max_h_samp_factor / info.h_samp_factor,
                          source_.max_v_samp_factor / info.v_samp_factor});
  }
  AddChange(components, source_.max_h_samp_factor * DCTSIZE, source_.max_v_samp_factor * DCTSIZE,
            before, after, left, top);
}

std::string Jpeg::Encode() {
  RequireDecoded();
  Compressor target{};
  target.err = &errors_;
  jpeg_create_compress(&target);
  target.mem->access_virt_barray = OpenRows;
  Destination destination;
  destination.written.reserve(data_.size() + data_.size() / 4);
  target.dest = &destination;
  jpeg_copy_critical_parameters(&source_, &target);
  target.write_JFIF_header = target.write_Adobe_marker = FALSE;
  target.restart_interval = source_.restart_interval;
  if (source_.progressive_mode) jpeg_simple_progression(&target);
  std::vector<jvirt_barray_ptr> handles;
  for (Coefficients& component : components_) handles.push_back(Handle(component));
  jpeg_write_coefficients(&target, handles.data());
  jpeg_finish_compress(&target);
  return std::move(destination.written);
}

}  // namespace fagans

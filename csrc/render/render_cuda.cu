#include <cuda_runtime.h>

#include <stdexcept>

#include "render/kernel.h"

namespace fagans {
namespace {

constexpr int kBlockWidth = 32, kBlockHeight = 8;

void Check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report this error again.
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

// Copies of host memory on the card, freed together.
class Uploads {
 public:
  template <typename T>
  T* Add(const T* host, std::size_t count) {
    void* device = nullptr;
    Check(cudaMalloc(&device, count * sizeof(T)));
    buffers_.emplace_back(device, cudaFree);
    Check(cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice));
    return static_cast<T*>(device);
  }

  PlanesView Add(PlanesView planes) {
    planes.data = Add(planes.data, std::size_t{1} * planes.count * planes.height * planes.width);
    return planes;
  }

 private:
  std::vector<std::shared_ptr<void>> buffers_;
};

template <typename Sample, int kChannels>
__global__ void RenderKernel(const scalar::KernelArguments arguments, const Box box) {
  const int x = box.left + blockIdx.x * blockDim.x + threadIdx.x;
  const int y = box.top + blockIdx.y * blockDim.y + threadIdx.y;
  if (x < box.right && y < box.bottom) scalar::RenderPixel<Sample, kChannels>(arguments, x, y);
}

}  // namespace

void RenderOnCuda(const RenderJob& job) {
  if (job.layers.empty()) return;
  Uploads uploads;
  std::vector<Layer> layers = job.layers;
  for (Layer& layer : layers) {
    layer.edit.mesh = uploads.Add(layer.edit.mesh);
    layer.edit.gain = uploads.Add(layer.edit.gain);
  }
  const scalar::PackedImage photo(job.source);
  scalar::KernelArguments arguments{uploads.Add(photo.image.data, photo.bytes),
                                    uploads.Add(photo.image.data, photo.bytes),
                                    nullptr,
                                    job.source.width,
                                    job.source.height,
                                    uploads.Add(layers.data(), layers.size()),
                                    static_cast<int>(layers.size())};
  if (job.keep) {
    const scalar::PackedImage keep(*job.keep);
    arguments.keep =
        uploads.Add(reinterpret_cast<const std::uint8_t*>(keep.image.data), keep.bytes);
  }
  for (const Layer& layer : layers) {
    const Box box = layer.box & job.source.box();
    if (box.empty()) continue;
    const dim3 block(kBlockWidth, kBlockHeight);
    const dim3 grid((box.width() + kBlockWidth - 1) / kBlockWidth,
                    (box.height() + kBlockHeight - 1) / kBlockHeight);
    WithFormat(job.source, [&](auto sample, auto channels) {
      RenderKernel<decltype(sample), decltype(channels)::value><<<grid, block>>>(arguments, box);
    });
    Check(cudaGetLastError());
  }
  Check(cudaMemcpy(photo.image.data, arguments.target, photo.bytes, cudaMemcpyDeviceToHost));
  CopyImage(photo.image, job.target, 1);
}

CudaStatus QueryCuda() {
  const std::string version =
      std::to_string(CUDART_VERSION / 1000) + "." + std::to_string(CUDART_VERSION % 1000 / 10);
  int driver = 0, device = 0;
  cudaDeviceProp properties;
  try {
    Check(cudaDriverGetVersion(&driver));
    if (driver == 0) return {version, "", "no NVIDIA driver is installed"};
    Check(cudaGetDevice(&device));
    Check(cudaGetDeviceProperties(&properties, device));
  } catch (const std::runtime_error& error) {
    return {version, "", error.what()};
  }
  return {version, properties.name, ""};
}

}  // namespace fagans

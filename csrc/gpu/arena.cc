#include "gpu/arena.h"

namespace fagans::gpu {
namespace {

constexpr std::size_t kAlignment = 256, kMinBlock = 16 << 20;
// Blocks beyond this total are freed after the call, since other programs may share the GPU.
constexpr std::size_t kMaxKept = 512 << 20;

}  // namespace

std::byte* Arena::AllocateBytes(std::size_t bytes) {
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  auto block = std::find_if(blocks_.begin(), blocks_.end(),
                            [&](const Block& block) { return block.size - block.used >= bytes; });
  if (block == blocks_.end()) {
    // Free the unused blocks, which are too small, or they would accumulate as photos get larger.
    const auto idle = [](const Block& block) { return block.used == 0; };
    blocks_.erase(std::remove_if(blocks_.begin(), blocks_.end(), idle), blocks_.end());
    const std::size_t size = std::max(bytes, kMinBlock);
    block = blocks_.insert(blocks_.end(), {stream_.Allocate(size, kind_), size, 0});
  }
  block->used += bytes;
  return block->memory.get() + block->used - bytes;
}

void Arena::Reset(bool keep_blocks) {
  std::size_t total = 0, kept = 0;
  for (Block& block : blocks_) {
    block.used = 0;
    total += block.size;
    kept += keep_blocks && total <= kMaxKept;
  }
  blocks_.resize(kept);
}

}  // namespace fagans::gpu

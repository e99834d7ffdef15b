#pragma once

#include <functional>

namespace fagans {

// Runs task(0) ... task(count - 1) on up to `threads` threads, the caller's among them, and
// rethrows the first exception. Safe to call from several threads at once, and after a fork.
void ParallelFor(int count, int threads, const std::function<void(int)>& task);

}  // namespace fagans

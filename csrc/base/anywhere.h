#pragma once

// Marks a function that runs on the host and in CUDA kernels. A constexpr one needs no mark.
#ifdef __CUDACC__
#define FAGANS_ANYWHERE __host__ __device__ inline
#else
#define FAGANS_ANYWHERE inline
#endif

#pragma once

// Marks a function that runs on the host and in CUDA kernels. constexpr functions do not need it.
#ifdef __CUDACC__
#define FAGANS_HOST_DEVICE __host__ __device__ inline
#else
#define FAGANS_HOST_DEVICE inline
#endif

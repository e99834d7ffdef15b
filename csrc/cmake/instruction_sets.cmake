# Which of Highway's targets the vector kernels are compiled for.

# Scalable vectors cannot be members of a struct, and SSSE3 would only add build time.
set(unused_targets "HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3")

# An editable install stays on this machine, so it gets the best target here and the portable one.
if(SKBUILD_STATE STREQUAL "editable" AND NOT FAGANS_ALL_INSTRUCTION_SETS)
  include(CheckCXXSourceRuns)
  function(check_processor result)
    list(TRANSFORM ARGN REPLACE ".+" [[__builtin_cpu_supports("\0")]])
    list(JOIN ARGN " && " has_all)
    check_cxx_source_runs("int main() { return !(${has_all}); }" ${result})
  endfunction()
  check_processor(HAS_AVX2 avx2 bmi2 fma aes pclmul)
  check_processor(HAS_AVX512 avx512f avx512vl avx512dq avx512bw)
  if(HAS_AVX2 AND HAS_AVX512)
    string(APPEND unused_targets "|HWY_SSE4|HWY_AVX2")
  elseif(HAS_AVX2)
    string(APPEND unused_targets "|HWY_SSE4|HWY_AVX3|HWY_AVX3_DL")
  endif()
endif()

target_compile_definitions(fagans_core PUBLIC "HWY_DISABLED_TARGETS=(${unused_targets})")

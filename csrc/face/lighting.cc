#include "face/lighting.h"

#include <Eigen/Core>

namespace fagans {

void ApplyLighting(float* samples, std::size_t count, bool for_detector) {
  Eigen::Map<Eigen::ArrayXf> crop(samples, count);
  const Lighting lighting = ComputeLighting(crop.maxCoeff(), for_detector);
  if (lighting.factor != 1) crop = crop * lighting.factor + lighting.offset;
}

}  // namespace fagans

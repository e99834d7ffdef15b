#include "geometry/landmark_fit.h"

#include <ceres/problem.h>
#include <ceres/sized_cost_function.h>
#include <ceres/solver.h>
#include <ceres/version.h>

#include <cmath>
#include <deque>
#include <stdexcept>

namespace fagans {
namespace {

// An edge's length minus its target, in crop pixels of the frontal face.
class EdgeCost final : public ceres::SizedCostFunction<1, 2, 2> {
 public:
  explicit EdgeCost(const EdgeTarget& edge) : edge_(edge) {}

  bool Evaluate(const double* const* ends, double* residual, double** jacobians) const override {
    const double dx = ends[0][0] - ends[1][0], dy = ends[0][1] - ends[1][1];
    // Closed eyelids can put two landmarks on one point, where the length has no derivative.
    const double length = std::sqrt(dx * dx + dy * dy + 1e-12);
    residual[0] = edge_.weight * (length - edge_.length);
    for (int end = 0; jacobians && end < 2; ++end) {
      if (!jacobians[end]) continue;
      const double slope = (end == 0 ? edge_.weight : -edge_.weight) / length;
      jacobians[end][0] = slope * dx;
      jacobians[end][1] = slope * dy;
    }
    return true;
  }

 private:
  const EdgeTarget& edge_;
};

// A landmark's distance from its start, in the same units. The paper has no such term, but lengths
// alone leave the face free to shift and rotate.
class AnchorCost final : public ceres::SizedCostFunction<2, 2> {
 public:
  AnchorCost(const std::array<double, 2>& start, double weight) : start_(start), weight_(weight) {}

  bool Evaluate(const double* const* point, double* residual, double** jacobians) const override {
    for (int axis = 0; axis < 2; ++axis) residual[axis] = weight_ * (point[0][axis] - start_[axis]);
    if (jacobians && jacobians[0]) {
      jacobians[0][0] = jacobians[0][3] = weight_;
      jacobians[0][1] = jacobians[0][2] = 0;
    }
    return true;
  }

 private:
  const std::array<double, 2>& start_;
  const double weight_;
};

}  // namespace

FitPoints FitLandmarks(const FitPoints& start, const std::vector<EdgeTarget>& edges,
                       const FitOptions& options) {
  FitPoints fitted = start;
  std::deque<AnchorCost> anchor_costs;
  std::deque<EdgeCost> edge_costs;
  ceres::Problem::Options problem_options;
  problem_options.cost_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  problem_options.disable_all_safety_checks = true;
  ceres::Problem problem(problem_options);
  for (std::size_t i = 0; i < start.size(); ++i) {
    problem.AddResidualBlock(&anchor_costs.emplace_back(start[i], options.anchor_weight), nullptr,
                             fitted[i].data());
  }
  for (const EdgeTarget& edge : edges) {
    problem.AddResidualBlock(&edge_costs.emplace_back(edge), nullptr, fitted[edge.from].data(),
                             fitted[edge.to].data());
  }

  ceres::Solver::Options solver;
  solver.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  solver.sparse_linear_algebra_library_type = ceres::EIGEN_SPARSE;
  solver.max_num_iterations = options.max_iterations;
  solver.jacobi_scaling = false;  // All unknowns share one unit.
  solver.logging_type = ceres::SILENT;
  ceres::Solver::Summary summary;
  ceres::Solve(solver, &problem, &summary);
  if (!summary.IsSolutionUsable()) throw std::runtime_error("landmark fit: " + summary.message);
  return fitted;
}

const char* CeresVersion() { return CERES_VERSION_STRING; }

}  // namespace fagans

"""The landmark fit as one vectorised residual, and its solution by pyceres."""

import numpy as np
import pyceres


def residuals(flat, start, edges, lengths, weights, anchor_weight):
    points = flat.reshape(-1, 2)
    actual = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    return np.concatenate([weights * (actual - lengths), anchor_weight * (flat - start.ravel())])


def jacobian(flat, edges, weights, anchor_weight):
    points = flat.reshape(-1, 2)
    spans = points[edges[:, 0]] - points[edges[:, 1]]
    slopes = spans * (weights / np.linalg.norm(spans, axis=1))[:, None]
    by_edge = np.zeros((len(edges), *points.shape))
    by_edge[np.arange(len(edges)), edges[:, 0]] = slopes
    by_edge[np.arange(len(edges)), edges[:, 1]] = -slopes
    return np.vstack([by_edge.reshape(len(edges), -1), anchor_weight * np.eye(flat.size)])


def fit_landmarks(
    start, edges, lengths, weights, *, anchor_weight, max_iterations, solver="DENSE_QR"
):
    class Cost(pyceres.CostFunction):
        def __init__(self):
            super().__init__()
            self.set_num_residuals(len(edges) + start.size)
            self.set_parameter_block_sizes([start.size])

        def Evaluate(self, parameters, out, jacobians):
            out[:] = residuals(parameters[0], start, edges, lengths, weights, anchor_weight)
            if jacobians is not None:
                jacobians[0][:] = jacobian(parameters[0], edges, weights, anchor_weight).ravel()
            return True

    flat, cost, problem = start.ravel().copy(), Cost(), pyceres.Problem()
    problem.add_residual_block(cost, None, [flat])
    options = pyceres.SolverOptions()
    options.linear_solver_type = getattr(pyceres.LinearSolverType, solver)
    options.max_num_iterations = max_iterations
    options.logging_type = pyceres.LoggingType.SILENT
    pyceres.solve(options, problem, pyceres.SolverSummary())
    return flat.reshape(-1, 2)

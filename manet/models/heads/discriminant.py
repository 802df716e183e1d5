"""A space in which distances mean something, learned from the examples alone."""

import torch
import torch.nn.functional as F
from torch import Tensor


def discriminant(features: Tensor, classes: Tensor, others: Tensor, shrinkage: float) -> Tensor:
    """(N, C) features -> a (C, D) projection, by Fisher's linear discriminant.

    It keeps the directions in which the classes' means, and the (M, C) `others`, differ; and
    scales them by how much a class varies there, augmentation included.
    """
    present, numbers = classes.unique(return_inverse=True)
    means = torch.stack([features[numbers == i].mean(dim=0) for i in range(len(present))])
    residuals = (features - means[numbers]) / len(features) ** 0.5
    ridge = shrinkage * residuals.square().sum() / features.shape[1] + 1e-9
    # Only their span matters. At unit length, a far-off one cannot crowd the others out.
    centres = F.normalize(torch.cat([means[1:], others]) - means[0]).T
    if len(residuals) < len(centres):  # Woodbury's identity makes the smaller system do.
        inner = _solve(residuals @ residuals.T, ridge, residuals @ centres)
        directions = (centres - residuals.T @ inner) / ridge
    else:
        directions = _solve(residuals.T @ residuals, ridge, centres)
    spreads, axes = torch.linalg.eigh((centres.T @ directions).double())
    kept = spreads > 1e-5 * spreads[-1]
    return directions @ (axes[:, kept] / spreads[kept].sqrt()).to(directions)


def _solve(gram: Tensor, ridge: Tensor, right: Tensor) -> Tensor:
    gram.diagonal().add_(ridge)
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))

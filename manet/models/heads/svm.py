"""Linear support vector machines, one for each pair of classes."""

from typing import Any

import torch
from torch import Tensor

from manet.errors import ManetError
from manet.models.heads.fitted import Examples, FittedHead
from manet.registry import MODELS
from manet.tasks import Task

LOGIT_PER_VOTE = 3  # A class that wins all of its pairs gets a score of about 0.95.


@MODELS.register_module()
class SVMHead(FittedHead):
    """`cost` is the SVM's C, for features scaled to a total variance of 1."""

    weight: Tensor  # (pairs, C); positive is a vote for the first of the pair
    bias: Tensor
    pairs: Tensor  # (pairs, 2) classes

    def __init__(self, task: Task, backbone: Any, cost: float = 10.0) -> None:
        super().__init__(task, ("weight", "bias", "pairs"))
        self.cost = cost

    def fit(self, examples: Examples) -> None:
        from sklearn.svm import SVC

        examples = examples.where(examples.classes >= 0)
        features, classes = examples.features, examples.classes
        if len(present := classes.unique()) < 2:
            raise ManetError(f"An SVM needs examples of two classes of {self.task.name}.")
        mean, variance = features.mean(dim=0), features.var(dim=0).sum().clamp(min=1e-12)
        centred = features - mean
        # One matrix product is far quicker than libsvm's own kernel on thousands of features.
        kernel = (centred @ centred.T / variance).cpu().double().numpy()
        svm = SVC(C=self.cost, kernel="precomputed").fit(kernel, classes.cpu().numpy())

        dual, bias = (torch.tensor(part).to(features) for part in (svm.dual_coef_, svm.intercept_))
        support = torch.tensor(svm.support_, device=features.device).long()
        owner = torch.searchsorted(present, classes[support])
        first, second = torch.combinations(torch.arange(len(present), device=owner.device)).T
        # libsvm keeps a vector's weight against each other class in a row of `dual`.
        shares = dual[second - 1] * (owner == first[:, None]) + dual[first] * (
            owner == second[:, None]
        )
        sign = -1 if len(present) == 2 else 1  # scikit-learn turns a lone pair round.
        self.weight = sign * shares @ centred[support] / variance
        self.bias = sign * bias - self.weight @ mean
        self.pairs = torch.stack([present[first], present[second]], dim=1)

    def classify(self, features: Tensor) -> Tensor:
        margins = features @ self.weight.T + self.bias
        sides = torch.eye(len(self.task.labels), device=features.device)[self.pairs]
        votes = (margins > 0).float() @ sides[:, 0] + (margins <= 0).float() @ sides[:, 1]
        ties = (margins @ (sides[:, 0] - sides[:, 1])).tanh() / 3
        return LOGIT_PER_VOTE * (votes + ties) - 100 * ~sides.any(dim=0).any(dim=0)

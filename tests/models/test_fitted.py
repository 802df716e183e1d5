"""KNN and SVM heads, against scikit-learn."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from manet import ManetError
from manet.models import KNNHead, SVMHead
from manet.models.heads.discriminant import discriminant
from manet.models.heads.fitted import Examples
from manet.models.weights import load_strictly
from manet.tasks import Task

TASK = Task("action", "single_label", list("abcde"))
GESTURE = Task("upper", "single_label", ["background", "wave"])


def examples(features, classes, device="cpu"):
    """Each row is an example of its own, from one of three subjects."""
    rows = torch.arange(len(classes))
    parts = (part.to(device) for part in (features, classes, rows, rows % 3))
    return Examples(*parts, [f"example {i}" for i in rows.tolist()])


def blobs(present, count=60, width=6):
    classes = torch.tensor(present).repeat(count // len(present))
    return torch.randn(count, width) + 1.5 * torch.eye(width)[classes], classes


@pytest.mark.parametrize("present", [[0, 1, 2, 3, 4], [1, 3, 4], [2, 4]])
def test_the_svm_decides_as_scikit_learns_does(present, device):
    (features, classes), queries = blobs(present), 2 * torch.randn(200, 6)
    (head := SVMHead(TASK, None, cost=3)).to(device).fit(examples(features, classes, device))
    cost = 3 / features.var(dim=0).sum().item()
    theirs = SVC(C=cost, kernel="linear", break_ties=True).fit(features, classes).predict(queries)
    assert (head.classify(queries.to(device)).argmax(dim=1).cpu().numpy() == theirs).mean() >= 0.99


def test_plain_1nn_is_scikit_learns_and_names_its_neighbours(device):
    (features, classes), queries = blobs([0, 2, 3]), torch.randn(50, 6)
    head = KNNHead(TASK, None, k=1, shrinkage=None).to(device)
    head.fit(examples(features, classes, device))
    load_strictly(reopened := KNNHead(TASK, None, k=1).to(device), head.state_dict(), "the test")
    theirs = KNeighborsClassifier(1).fit(features, classes)
    decided = reopened.classify(queries.to(device)).argmax(dim=1).cpu()
    assert decided.tolist() == theirs.predict(queries).tolist()
    nearest = reopened.explain(queries.to(device)).cpu()
    assert nearest[range(50), decided, 0].tolist() == theirs.kneighbors(queries)[1][:, 0].tolist()
    assert (nearest[:, 1] == -1).all() and reopened.examples[7] == "example 7"


@pytest.mark.parametrize("width", [6, 100])
def test_the_learned_metric_is_fishers(width):
    features, classes = blobs([0, 1, 2], width=width)
    ours = features @ discriminant(features, classes, features[:0], shrinkage=0.25)
    # Their covariance is 0.8 of ours, as 0.2 is to 0.8 what 0.25 is to 1.
    theirs = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.2).fit(features, classes)
    means = theirs.means_
    span = np.linalg.solve(theirs.covariance_, (means[1:] - means[0]).T)
    whitened = span @ np.linalg.inv(np.linalg.cholesky(span.T @ theirs.covariance_ @ span)).T
    np.testing.assert_allclose(
        pdist(ours), pdist(features.numpy() @ whitened) * 0.8**0.5, atol=1e-3
    )


def test_one_taught_class_is_told_from_the_rest_though_uncoded_time_holds_it_too(device):
    centres = 6 * torch.eye(10)
    wave, rest, novel = (centres[i] + torch.randn(200, 10) for i in (0, 1, 2))
    features = torch.cat([wave[:60], wave[60:80], rest[:100]])
    classes = torch.tensor([1] * 60 + [-1] * 120)
    (head := KNNHead(GESTURE, None).to(device)).fit(examples(features, classes, device))
    shares = [
        head.classify(x[100:].to(device)).argmax(1).float().mean() for x in (wave, rest, 3 * novel)
    ]
    assert shares[0] > 0.8 and shares[1] == 0 and shares[2] < 0.05


def test_one_example_cannot_calibrate():
    with pytest.raises(ManetError, match="two examples"):
        KNNHead(GESTURE, None).fit(examples(torch.randn(9, 4), torch.tensor([1] + [-1] * 8)))

"""Arrays, lists and nested records."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special

import brierly
from brierly import InputError

PROB = np.random.default_rng(0).dirichlet(np.ones(3), 30)
Y = np.arange(30) % 3
BRIER = np.square(PROB - np.eye(3)[Y]).sum(axis=1).mean()


def brier(source, **options):
    return brierly.score(source, simulations=0, **options).results[0].brier.value


def as_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


class Tensor:
    """As PyTorch's, which gives up its values only once it is detached."""

    def __init__(self, values, attached=True):
        self.values, self.attached, self.ndim, self.dtype = values, attached, 2, "torch.float64"

    def __len__(self):
        return len(self.values)

    def detach(self):
        return Tensor(self.values, False)

    def cpu(self):
        return self

    def __array__(self, dtype=None, copy=None):
        assert not self.attached
        return self.values


@pytest.mark.parametrize("batch_rows", [None, 7])
@pytest.mark.parametrize(
    "source",
    [
        {"z": PROB, "y": Y},
        {"z": PROB.tolist(), "y": Y},
        {"z": Tensor(PROB), "y": Y},
        {"z": [*PROB.tolist(), None, []], "y": [*Y.tolist(), 0, 0]},
        pd.DataFrame({"z": list(PROB), "y": Y}),
        pl.DataFrame({"z": PROB.tolist(), "y": Y}),
        pl.DataFrame({"z": [dict(zip("012", row, strict=True)) for row in PROB], "y": Y}),
    ],
)
def test_a_matrix_in_memory(source, batch_rows):
    assert brier(source, prob="z", batch_rows=batch_rows) == pytest.approx(BRIER)


def test_a_matrix_in_files(tmp_path):
    np.save(probs := tmp_path / "p.npy", np.asfortranarray(PROB))
    np.save(labels := tmp_path / "y.npy", Y)
    np.savez_compressed(both := tmp_path / "both.npz", probs=PROB, y=Y, names=list("abc"), t=1.0)
    pd.DataFrame({"probs": PROB.tolist(), "y": Y}).to_csv(text := tmp_path / "lists.csv")
    pl.DataFrame({"probs": PROB.tolist(), "y": Y}).write_parquet(typed := tmp_path / "l.parquet")
    found = [brier(probs, truth=labels, batch_rows=7), brier(PROB, truth=Y.tolist())]
    assert [*found, *map(brier, (both, text, typed))] == pytest.approx([BRIER] * 5)
    assert brier(PROB, truth=np.eye(3)[Y]) == brier(PROB, truth=Y[:, None]) == found[1]
    assert brier(PROB[:, 0], truth=Y == 0) == pytest.approx(brierly.brier(Y == 0, PROB[:, 0]))


def test_one_item_of_a_matrix():
    found = brier({"z": PROB, "y": Y}, prob="z[1]", outcome="y = 1")
    assert found == pytest.approx(brierly.brier(Y == 1, PROB[:, 1]))


def test_members_in_a_matrix():
    found = brierly.score({"x": PROB, "y": Y}, members="x").results[0].crps.value
    spread = np.abs(PROB[:, None] - PROB[..., None]).mean() / 2
    assert found == pytest.approx(np.abs(PROB - Y[:, None]).mean() - spread)


def test_logits():
    logits = np.log(PROB) + 1000 * Y[:, None]
    assert brier({"z": logits, "y": Y}, prob="z", logits=True) == pytest.approx(BRIER)
    event = {"z": special.logit(PROB[:, 0]), "y": Y == 0}
    assert brier(event, prob="z", logits=True) == pytest.approx(brierly.brier(Y == 0, PROB[:, 0]))
    with pytest.raises(InputError, match="--logits"):
        brier({"z": logits, "y": Y}, prob="z")


def test_fields_of_records(tmp_path):
    records = [{"r": {"p": 0.5, "meta": {"model": "a"}}}] * 300 + [
        {"r": {"p": 0.9, "y": True, "meta": {"model": "a"}, "loss": float("nan")}},
        {"r": {"y": False, "p": "20%", "meta": {"model": "a"}}},
        {"r": {"p": 0.9, "y": False, "meta": {"model": "b"}}},
        {"r": None},
    ]
    path = as_lines(tmp_path / "log.jsonl", records)
    found = brier(path, prob="r.p", outcome="r.y", where="r.meta.model = 'a'")
    assert found == pytest.approx(0.025)
    lists = [{"r": {"z": row, "y": int(y)}} for row, y in zip(PROB.tolist(), Y, strict=True)]
    assert brier(as_lines(path, lists), prob="r.z", outcome="r.y") == pytest.approx(BRIER)


def test_refusals(tmp_path):
    np.save(pickled := tmp_path / "o.npy", np.array([{}, {}]), allow_pickle=True)
    np.savez(archive := tmp_path / "o.npz", p=np.array([{}, {}]))
    np.save(short := tmp_path / "short.npy", PROB)
    short.write_bytes(short.read_bytes()[:-9])
    for source, options, words in [
        (pickled, {}, "Python objects"),
        (archive, {}, "Python objects"),
        (short, {}, "cut short"),
        (PROB, {}, "--truth"),
        ({"p": [[0, 1], [2, -np.inf]], "y": [0, 1]}, {"logits": True}, "row 2.*finite logit"),
        (PROB, {"truth": Y[1:]}, "30 rows.*29"),
        ({"p": PROB[:, 0]}, {"truth": Y}, "bare array"),
        ({"p": [[0.5, 0.5], [0.2, 0.3, 0.5]], "y": [0, 1]}, {}, "row 2.*3 values"),
        ({"r": [{"p": 0.5}, "timeout"], "y": [0, 1]}, {"prob": "r.p"}, "row 2.*timeout"),
        ({"r": [{"p": 0.5}], "y": [0]}, {"prob": "r.q"}, r"r\.p"),
    ]:
        with pytest.raises(InputError, match=words):
            brier(source, **options)


def test_the_newsgroups(data):
    found = brier(data / "newsgroups_probs.npy", truth=data / "newsgroups_labels.npy")
    assert round(found, 6) == 0.192912


@pytest.mark.parametrize("batch_rows", [None, 7])
def test_arrays_in_several_files_pair_one_by_one(tmp_path, batch_rows):
    for at, rows in enumerate((slice(10), slice(10, 30))):
        np.save(tmp_path / f"p{at}.npy", PROB[rows])
        np.save(tmp_path / f"y{at}.npy", Y[rows])
    found = brier(tmp_path / "p*.npy", truth=tmp_path / "y*.npy", batch_rows=batch_rows)
    assert found == pytest.approx(BRIER)
    with pytest.raises(InputError, match="in as many files"):
        brier(tmp_path / "p*.npy", truth=Y)


def test_an_archive_with_longer_arrays_and_labels_as_a_column(tmp_path):
    np.savez(tmp_path / "a.npz", z=PROB, y=Y[:, None], train_labels=np.arange(100))
    assert brier(tmp_path / "a.npz", prob="z") == pytest.approx(BRIER)

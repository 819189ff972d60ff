from dataclasses import replace

import pytest

from sw.dpd import paper, reproduce, training
from tests.helpers_opendpd import opendpd_wheel


def test_an_interrupted_study_resumes_with_the_missing_rows_alone(tmp_path, monkeypatch):
    opendpd_wheel()
    monkeypatch.setattr(paper, "TABLE", [paper.TABLE[n] for n in (0, 3, 12)])
    monkeypatch.setattr(reproduce, "FEATURE_THRESHOLDS", (0.05,))
    monkeypatch.setitem(reproduce.SPECS, "DeltaGRU", replace(reproduce.RECIPE.spec, hidden=3))
    started, train = [], training.train

    def interrupted_once(data, **options):
        if options["recipe"] == "dpd-tables":  # the report's peer
            assert options["effort"] < 0.01
            return train(data, **options)
        started.append((options["hidden_threshold"], options["feature_threshold"]))
        if len(started) == 2:
            raise KeyboardInterrupt
        return train(data, **options)

    monkeypatch.setattr(training, "train", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        reproduce.reproduce(tmp_path, quick=True, effort=0.01)
    results = reproduce.reproduce(tmp_path, quick=True, effort=0.01)
    assert started == [(0, 0), (0.05, 0), (0.05, 0), (0, 0.05)]
    dense, sparse, peer = results["table"]
    assert dense["sparsity"] < 0.01 < sparse["sparsity"]
    assert sparse["energy_nj"] < dense["energy_nj"]
    assert peer["active_parameters"] == peer["paper_active_parameters"] == 1007
    (table,), (figures,) = (tmp_path.glob(f"*/{name}") for name in ("table.md", "figures.html"))
    assert "(−54.0)" in table.read_text("utf-8")
    assert "model of the PA" in figures.read_text("utf-8")

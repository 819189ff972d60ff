"""Short fits, so that the polynomial beside the network has much to take up."""

from dataclasses import replace

import numpy as np
import pytest

from sw.dpd import opendpd
from sw.dpd.fit import fit
from sw.dpd.learner import random_start
from sw.dpd.metrics import adjacent_db, leakage_db, mean_power
from sw.dpd.pa_model import SCHEDULE, SPEC, modelling, pa_model
from tests.helpers_bench import doherty, memory_polynomial, waveform, with_image
from tests.helpers_labs import LABS, Lab, model_nmse_db, polynomial_nmse_db, reduced
from tests.helpers_opendpd import opendpd_wheel


def fitted(lab):
    data = lab.capture().pa_data()
    return data, pa_model(data, effort=0.1)


@pytest.mark.parametrize(("length", "chance_db"), [(4000, 0.3), (20_000, 0.02)])
@pytest.mark.parametrize("pa", [memory_polynomial, doherty])
def test_the_model_is_no_worse_than_a_polynomial_of_75_terms(pa, length, chance_db):
    data, model = fitted(Lab(pa, waveform, length))
    # The shorter capture's test split has 520 samples, whose error's power scatters by 0.2 dB.
    assert model_nmse_db(model, data) <= polynomial_nmse_db(data) + chance_db


def test_a_table_goes_on_straight_where_the_capture_has_no_samples():
    data = Lab(memory_polynomial, waveform, 20_000).capture().pa_data()
    problem, rng = modelling(replace(data, peak=1.4 * data.peak)), np.random.default_rng(0)
    start, schedule = random_start(SPEC, rng, gain=1), replace(SCHEDULE, steps=400)

    def largest_bend(problem):
        knots = fit(SPEC, start, problem, schedule, rng, label=None).parameters["table"]
        return np.abs(np.diff(knots, 2)).max() / SPEC.table.one

    assert largest_bend(problem) < 0.02 < largest_bend(replace(problem, stiffness=0))


def test_what_lies_outside_the_captures_band_passes_as_it_does_the_true_pa():
    lab = Lab(with_image(memory_polynomial), reduced, 20_000, receiver={"snr_db": 55})
    data, model = fitted(lab)
    signal = 0.9 * data.test.signal
    beside = 0.02 * waveform(len(signal), 5, occupied=0.1, centre=0.2)
    added = [pa(signal + beside) - pa(signal) for pa in (model, lab.pa)]
    gain = np.vdot(lab.pa(signal), model(signal)) / np.vdot(lab.pa(signal), lab.pa(signal))
    error_db, true_db = (
        adjacent_db(leakage_db(it, data.band, signal), data.band)
        for it in (added[0] - gain * added[1], gain * added[1])
    )
    assert error_db < true_db - 15


def test_the_model_of_a_measured_pa_does_not_amplify_what_its_signal_lacks():
    opendpd_wheel()
    data = opendpd.load("APA_200MHz")
    model, signal = pa_model(data, effort=0.1), data.test.signal
    noise = 0.01 * waveform(len(signal), occupied=1)
    assert mean_power(model(signal + noise) - model(signal)) < 4 * mean_power(noise)


def test_a_signal_that_reaches_half_the_sample_rate_is_modelled_down_to_the_noise():
    data, model = fitted(replace(LABS["With spectral images in the signal"], length=20_000))
    assert data.alignment.delay_samples == pytest.approx(37.3, abs=0.005)
    assert model_nmse_db(model, data) < -47

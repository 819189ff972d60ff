"""How much power a PA must give up to be linear."""

import logging
import math
from dataclasses import replace

import numpy as np
from scipy.signal import find_peaks

from sw.dpd.data import PaData
from sw.dpd.metrics import decibels, mean_power
from sw.dpd.pa_model import PaModel
from sw.model_file.model import Model

MOST_BACKOFF_DB = 20
#: Undoing the PA's memory moves a peak, and takes a little more drive than the peak alone.
MARGIN_DB = 0.05

_PEAKS, _AROUND, _SHIFT = 64, 128, 2
_PROBE = 1 << 17

_log = logging.getLogger("sparsephy")


def bare_gain(pa: PaModel, data: PaData) -> float:
    """Of the power, with the PA driven by the signal as it is."""
    signal = data.train.signal[:_PROBE]
    return math.sqrt(mean_power(pa(signal)) / mean_power(signal))


def backoff_db(pa: PaModel, data: PaData) -> float:
    """What the data's target gain gives up."""
    return decibels((bare_gain(pa, data) / data.gain) ** 2)


def backed_off(pa: PaModel, data: PaData, backoff_db: float) -> PaData:
    return replace(data, gain=bare_gain(pa, data) * 10 ** (-backoff_db / 20))


def as_trained(pa: PaModel, data: PaData, model: Model) -> PaData:
    """A capture with the target that the model was trained for. A published set keeps its own."""
    match model.training:
        case {"backoff_db": float(recorded)} if data.alignment and abs(recorded) < 100:
            return backed_off(pa, data, recorded)
    return data


def signal_peak(data: PaData) -> float:
    """The user will play all of the signal, so this one number is read off the test split too."""
    return max(float(np.abs(it.signal).max()) for it in (data.train, data.validation, data.test))


def chosen_db(pa: PaModel, data: PaData, limit: float, asked_db: float | None) -> float:
    """What the user asked for, or else the least."""
    least_db = least_backoff_db(pa, data, limit)
    if asked_db is None:
        _log.info("backing off by %.2f dB, so that the PA reaches the signal's peaks", least_db)
        return least_db
    if asked_db < least_db - MARGIN_DB:
        _log.warning("with less than %.2f dB of back-off, the signal's peaks will clip", least_db)
    return asked_db


def least_backoff_db(pa: PaModel, data: PaData, limit: float) -> float:
    """At which the PA reaches each of the signal's highest peaks, with a drive of `limit`."""
    signal = np.pad(np.concatenate([data.train.signal, data.validation.signal]), _AROUND)
    signal *= signal_peak(data) / np.abs(signal).max()
    places, found = find_peaks(np.abs(signal), height=0, distance=_AROUND // 8)
    highest = np.argsort(found["peak_heights"])[-_PEAKS:]
    heights = found["peak_heights"][highest]
    windows = signal[places[highest, None] + np.arange(-_AROUND, _AROUND)]
    driven = windows * (limit / np.abs(windows).max(1, keepdims=True))
    output = np.abs(pa(driven.ravel())).reshape(windows.shape)
    reach = output[:, _AROUND - _SHIFT : _AROUND + _SHIFT + 1].max(1)
    # A lesser peak beside a higher one is not driven to the limit, and says nothing.
    alone = heights >= np.abs(windows).max(1)
    gain = (reach / heights)[alone].min()
    return max(decibels((bare_gain(pa, data) / gain) ** 2) + MARGIN_DB, 0)

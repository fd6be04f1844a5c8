from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from detector import Detector, detect
from detector.series import wall_clock
from tests.servers import START

DAY = 86_400


def hours(times):
    return times / 3600 % 24


SHAPES = {
    "smooth": lambda times: 50 * np.sin(hours(times) * np.pi / 12),
    "square": lambda times: 30.0 * ((hours(times) >= 9.04) & (hours(times) < 17.71)),
}


def noisy(shape):
    return np.random.default_rng(0).normal(100 + shape)


def onsets(values, times, after_days, **options):
    changes = detect(values, times, **options).changes
    return [change.index for change in changes if change.timestamp > times[0] + after_days * DAY]


@pytest.mark.parametrize("spacing", [15, 300, 3600])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_daily_cycle_is_learnt_and_a_shift_in_it_is_reported_once(shape, spacing):
    times = START + np.arange(0, 12 * DAY, spacing)
    values, place = noisy(SHAPES[shape](times)), len(times) * 3 // 5
    values[place:] += 8
    assert onsets(values, times, 3) == [place]


@pytest.mark.parametrize("spacing", [60, 1800, DAY])
def test_a_weekly_cycle_is_learnt(spacing):
    times = START + np.arange(0, (140 if spacing == DAY else 42) * DAY, spacing)
    weekday = (times // DAY + 3) % 7 < 5
    values, place = noisy((20 + SHAPES["square"](times)) * weekday), len(times) * 3 // 4
    values[place:] -= 8
    assert onsets(values, times, 21) == [place]


def test_a_cycle_is_kept_through_jitter_and_a_gap():
    times = START + np.arange(0, 10 * DAY, 300) + np.random.default_rng(1).uniform(-60, 60, 2880)
    times = np.delete(times, slice(1300, 1500))
    assert onsets(noisy(SHAPES["smooth"](times)), times, 3) == []


def test_a_cycle_follows_its_zones_clock_change():
    zone = ZoneInfo("America/New_York")
    times = datetime(2024, 3, 1, tzinfo=zone).timestamp() + np.arange(0, 16 * DAY, 300)
    local = np.array([datetime.fromtimestamp(time, zone).hour for time in times])
    assert (hours(wall_clock(times, zone.key)) // 1 == local).all()
    values = noisy(30.0 * ((local >= 9) & (local < 18)))
    assert onsets(values, times, 3, timezone=zone.key) == []
    assert onsets(values, times, 3) != []


def test_an_outage_on_the_first_day_leaves_no_echo():
    times = START + np.arange(0, 8 * DAY, 300)
    values = noisy(SHAPES["smooth"](times))
    values[100:130] -= 40
    assert onsets(values, times, 2) == []


@pytest.mark.parametrize("timed", [True, False])
def test_a_given_period_is_followed(timed):
    index = np.arange(6000)
    values = noisy(30.0 * (index % 400 < 200) + 8 * (index >= 4100))
    times, period = (START + index * 10, 4000) if timed else (None, 400)
    changes = detect(values, times, period=period).changes
    assert [change.index for change in changes if change.index > 1200] == [4100]


def test_no_cycle_is_looked_for_on_request():
    times = START + np.arange(0, 5 * DAY, 60)
    assert len(onsets(noisy(SHAPES["square"](times)), times, 3, period="none")) == 4


def test_the_forecast_knows_the_cycle():
    times = START + np.arange(0, 6 * DAY, 300)
    shape = 30.0 * (hours(times) >= 9)
    edge = np.flatnonzero(np.diff(shape) > 0)[-1] + 1
    detector = Detector()
    detector.update(noisy(shape)[:edge], times[:edge])
    assert detector.forecast().mean == pytest.approx(130, abs=2)


@pytest.mark.parametrize("spacing", [1, 300, 3600])
def test_state_stays_within_32_kb(spacing):
    times = START + np.arange(0, 16 * DAY, spacing)
    detector = Detector()
    detector.update(np.random.default_rng(0).standard_cauchy(len(times)), times)
    assert len(detector.to_bytes()) <= 32 * 1024


@pytest.mark.parametrize("spacing", [15, 300])
def test_a_cycle_with_no_noise_is_quiet(spacing):
    times = START + np.arange(0, 10 * DAY, spacing)
    profile = np.random.default_rng(0).normal(SHAPES["square"](np.arange(288) * 300))
    assert onsets(profile[times % DAY // 300], times, 3) == []
    assert onsets(SHAPES["smooth"](times), times, 3) == []


def test_noise_that_grows_every_morning_is_a_habit():
    times = START + np.arange(0, 12 * DAY, 15)
    level = np.select([hours(times) < 9, hours(times) < 18, hours(times) < 19], [20, 80, 35], 20)
    assert onsets(level * np.random.default_rng(2).uniform(0.9, 1.1, len(times)), times, 3) == []

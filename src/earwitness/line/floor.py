"""Who has the floor, quickly and roughly. It steers turn-taking, and no score comes from it."""

from collections import deque

WINDOW_MS = 40
_AUDIBLE, _BELOW_PEAK = 10 ** (-52 / 10), 10 ** (-32 / 10)
_NOISE_WINDOWS = 2000 // WINDOW_MS
_UNSTEADY = 10 ** (6 / 10)


class Floor:
    """Speech is `above_db` over the quietest of the last two seconds, or 6 dB if it is loud."""

    def __init__(self, above_db: float = 12, loud_db: float = -28) -> None:
        self._above, self._loud = 10 ** (above_db / 10), 10 ** (loud_db / 10)
        self._recent: deque[float] = deque(maxlen=_NOISE_WINDOWS)
        self._peak = 0.0

    def is_speech(self, power: float) -> bool:
        """Of the next window. Steady noise is not."""
        self._recent.append(power)
        if power < _AUDIBLE:
            return False
        if power > self._peak:
            self._peak = power
        if power > self._loud:
            return len(self._recent) < _NOISE_WINDOWS or power > min(self._recent) * _UNSTEADY
        return power > self._peak * _BELOW_PEAK and power > min(self._recent) * self._above

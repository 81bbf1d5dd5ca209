"""How long whatever could yet bring about an overdue effect is followed: a recovery, or a poller."""

MOST_SWEEPS = 48
LONGEST_GAP_S = 3600
_GAP_SHARE = 0.25


def gap_s(waited_s: float) -> float:
    """Between two sweeps, once there have been `MOST_SWEEPS`."""
    return min(waited_s * _GAP_SHARE, LONGEST_GAP_S)

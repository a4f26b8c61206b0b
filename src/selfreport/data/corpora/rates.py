"""Counts as rates per billion tokens."""


def per_billion(count: int, tokens: float) -> dict[str, float | None]:
    """The rate with Garwood's exact 95% Poisson interval. With no text there is no rate."""
    from scipy.special import gammaincinv

    if not tokens:
        return dict.fromkeys(("per_billion", "low", "high"))
    low = float(gammaincinv(count, 0.025)) if count else 0.0
    ends = {"per_billion": count, "low": low, "high": float(gammaincinv(count + 1, 0.975))}
    return {name: value / tokens * 1e9 for name, value in ends.items()}

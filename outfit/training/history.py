"""Reading a model's training history."""

History = list[dict[str, float]]  # Each epoch's metrics.


def kept_epoch(history: History) -> int:
    """The epoch, from 1, whose weights the model has."""
    return max(n for n, epoch in enumerate(history, 1) if epoch.get("valid/objective") == epoch.get("best_objective"))

"""The parts of `outfit tune`: the search space, the stored Optuna study, and its trials on Ray Tune."""

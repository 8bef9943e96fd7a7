"""The parts of batch generation: its requests, its workers on Ray Data, and its output."""

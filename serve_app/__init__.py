"""The HTTP endpoint and the studio, on Ray Serve."""

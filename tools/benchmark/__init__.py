"""The parts of `tools/bench` and `tools/check-corpus`."""

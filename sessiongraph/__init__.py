"""Session-based next-item recommendation on PyTorch Geometric."""

__version__ = "0.1.0"

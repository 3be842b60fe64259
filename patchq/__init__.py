"""A patch-stack manager for upstream porting."""

__version__ = "0.1.0"

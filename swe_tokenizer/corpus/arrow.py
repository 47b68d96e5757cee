"""pyarrow, or an error that says how to get it. Import this only where Parquet or Arrow is met."""

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise ImportError("Parquet and Arrow files need pyarrow: run `pip install pyarrow`") from error

__all__ = ["pa", "pq"]

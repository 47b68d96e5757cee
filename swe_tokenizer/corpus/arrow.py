"""pyarrow, or an error that says how to get it. Import this only where Parquet is met."""

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise ImportError("Parquet files need pyarrow: run `pip install pyarrow`") from error

__all__ = ["pa", "pq"]

"""Fuzz targets for the reader and for inspect. `make fuzz` runs both."""

"""Readers of arrays, tables, sound and geographic data."""

import gc
import glob
import os
from typing import Any

from farpickle._by_value.calls import Call
from farpickle._recipes.open_files import only_open_file, open_files
from farpickle._recipes.rows import attributes, export, reopen, view
from farpickle.restore.rows import call_on_item

_READ_ONLY = {
    "it is closed": lambda file: file.closed,
    "it is open for writing": lambda file: file.mode not in ("r", "rb"),
}
_ADVICE = "Open it for reading, or send its path."
_NETCDF_SWITCHES = {
    "mask": "set_auto_mask",
    "scale": "set_auto_scale",
    "always_mask": "set_always_mask",
    "chartostring": "set_auto_chartostring",
}
_FOOTER = 1 << 16


def _netcdf_is_read_only(dataset: Any) -> bool:
    """It does not tell its mode, but the system does."""
    path = os.path.realpath(dataset.filepath())
    return {is_written for name, is_written in open_files() if name == path} == {False}


def _netcdf_switches(group: Any) -> list[tuple[str, str, bool]]:
    """Those that are off, which is how `set_auto_mask` on a dataset shows."""
    return [
        *(
            (f"{group.path.rstrip('/')}/{name}", setter, False)
            for name, variable in group.variables.items()
            for switch, setter in _NETCDF_SWITCHES.items()
            if not getattr(variable, switch)
        ),
        *(each for inner in group.groups.values() for each in _netcdf_switches(inner)),
    ]


def _parquet_source(file: Any) -> Any:
    return next((part for part in gc.get_referents(file.reader) if hasattr(part, "read_at")), None)


def _parquet_path(file: Any) -> str | None:
    """It keeps its file open, so that is the only open one with this size and footer."""
    source = _parquet_source(file)
    size = source.size()
    start = max(size - _FOOTER, 0)

    def fits(path: str) -> bool:
        if os.path.getsize(path) != size:
            return False
        with open(path, "rb") as candidate:
            candidate.seek(start)
            return bool(candidate.read() == source.read_at(size - start, start))

    return only_open_file(fits)


def _parquet_options(file: Any) -> dict[str, Any]:
    schema = file.schema_arrow
    as_categories = [field.name for field in schema if str(field.type).startswith("dictionary")]
    return {"read_dictionary": as_categories or None, "common_metadata": file.common_metadata}


ROWS = [
    attributes(
        "numpy.lib.npyio.NpzFile",
        lambda archive: {"f": archive.f and Call(type(archive.f), archive)},
        note="on its reopened file",
    ),
    *(
        reopen(
            f"pyarrow.{name}",
            opener,
            lambda file: next(iter(gc.get_referents(file)), None),
            then=lambda file: [("seek", file.tell())],
            refuses=_READ_ONLY,
            advice=_ADVICE,
            note="at the same offset",
        )
        for name, opener in (("MemoryMappedFile", "pyarrow:memory_map"), ("OSFile", "pyarrow:OSFile"))
    ),
    reopen(
        "pyarrow.parquet.ParquetFile",
        "pyarrow.parquet:ParquetFile",
        _parquet_path,
        _parquet_options,
        refuses={"it is closed": lambda file: file.closed},
        ignores=("reader", "_close_source"),
        observe=lambda file: {"schema": file.schema_arrow, "metadata": file.metadata},
        note="on Linux, for a local file",
    ),
    reopen(
        "netCDF4.Dataset",
        "netCDF4:Dataset",
        lambda dataset: dataset.filepath(),
        lambda dataset: {"keepweakref": dataset.keepweakref, "auto_complex": dataset.auto_complex},
        then=lambda dataset: [(call_on_item, *each) for each in _netcdf_switches(dataset)],
        refuses={
            "it is closed": lambda dataset: not dataset.isopen(),
            "it is not known to be read-only": lambda dataset: not _netcdf_is_read_only(dataset),
        },
        ignores=("variables", "groups", "dimensions", "cmptypes", "vltypes", "enumtypes"),
        advice=_ADVICE,
        note="on Linux, with its variables' masking and scaling",
    ),
    view("netCDF4.Group", lambda group: group.parent, lambda group: group.name),
    view("netCDF4.Variable", lambda variable: variable.group(), lambda variable: variable.name),
    reopen(
        "tables.File",
        "tables:open_file",
        lambda file: file.filename,
        lambda file: {"root_uep": file.root_uep, **file.params},
        refuses={
            "it is closed": lambda file: not file.isopen,
            "it is open for writing": lambda file: file.mode != "r",
        },
        ignores=("root", "_node_manager", "_v_objectid"),
        advice=_ADVICE,
    ),
    reopen(
        "pandas.HDFStore",
        "pandas:HDFStore",
        lambda store: store.filename,
        lambda store: {"mode": "r"},
        refuses={
            "it is closed": lambda store: not store.is_open,
            "it is open for writing": lambda store: store._mode != "r",
        },
        ignores=["_handle"],
        advice=_ADVICE,
    ),
    view("tables.Node", lambda node: node._v_file, lambda node: node._v_pathname, "tables:File.get_node"),
    reopen(
        "rasterio.io.DatasetReader",
        "rasterio:open",
        lambda raster: raster.name,
        lambda raster: {"driver": raster.driver, **raster.options},
        refuses=_READ_ONLY,
        also_reads=lambda raster: raster.files,
        ignores=("files", "subdatasets"),
        advice=_ADVICE,
    ),
    reopen(
        "fiona.Collection",
        "fiona:open",
        lambda layer: layer.path,
        lambda layer: (
            {"layer": layer.name, "driver": layer.driver}
            | {
                name: getattr(layer, name)
                for name in ("encoding", "include_fields", "ignore_fields", "ignore_geometry")
            }
        ),
        refuses=_READ_ONLY,
        ignores=(
            "session",
            "iterator",
            "layer",
            "_env",
            "_len",
            "_bounds",
            "_driver",
            "_schema",
            "_crs",
            "_crs_wkt",
            "field_skip_log_filter",
        ),
        also_reads=lambda layer: sorted(glob.glob(f"{glob.escape(os.path.splitext(layer.path)[0])}.*")),
        observe=lambda layer: {"schema": layer.schema, "crs": layer.crs_wkt},
        advice=_ADVICE,
    ),
    export(
        "shapely.prepared.PreparedGeometry",
        lambda prepared: [prepared.context],
        trial=False,
        ignores=("context", "prepared"),
    ),
    reopen(
        "soundfile.SoundFile",
        "soundfile:SoundFile",
        lambda sound: sound.name,
        then=lambda sound: [("seek", sound.tell())],
        refuses=_READ_ONLY,
        ignores=("_info", "_file"),
        observe=lambda sound: {"format": (sound.samplerate, sound.channels, sound.subtype, sound.frames)},
        advice=_ADVICE,
        note="at the same frame",
    ),
]

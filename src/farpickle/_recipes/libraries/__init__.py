"""The rows that come with farpickle, one file per family. A file is imported when one of its types is met."""

# The start of a class's __module__ -> the file that has its row.
FILES = {
    module: file
    for file, modules in {
        "clients": "google.cloud.client httpcore httpcore2 httpx httpx2 pymongo redis urllib3",
        "documents": "PIL.ImageFont lxml pymupdf",
        "keys": "Crypto cryptography",
        "messages": "google._upb google.protobuf proto",
        "models": "accelerate faiss onnxruntime ortools torch.utils.tensorboard z3",
        "opencv": "cv2",
        "readers": "fiona netCDF4 numpy.lib.npyio pandas pyarrow.lib pyarrow.parquet "
        "rasterio shapely.prepared soundfile tables",
        "science": "rdkit rtree",
        "standard": "_csv random",
    }.items()
    for module in modules.split()
}

"""A Qdrant client in local mode, whose collection lives in a folder.

Reported in https://github.com/mem0ai/mem0/issues/3430
"""

from qdrant_client import QdrantClient, models

NEEDS = ["qdrant_client"]
CULPRITS = ["obj  (qdrant_client.qdrant_client.QdrantClient", "farpickle.register("]


def build(tmp):
    client = QdrantClient(path=str(tmp / "vectors"))
    client.create_collection("notes", models.VectorParams(size=2, distance=models.Distance.DOT))
    rows = {"east": [1.0, 0.0], "north": [0.0, 1.0], "west": [-1.0, 0.0]}
    points = [
        models.PointStruct(id=i, vector=vector, payload={"name": name})
        for i, (name, vector) in enumerate(rows.items())
    ]
    client.upsert("notes", points)
    return client

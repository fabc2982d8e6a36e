"""A model file taken apart, to be edited and written again with fresh checksums."""

import hashlib
import json
import zipfile

import numpy as np
import safetensors.numpy


class Opened:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.manifest = json.loads(archive.read("manifest.json"))
            self.tree = json.loads(archive.read("model.json"))
            self.arrays = safetensors.numpy.load(archive.read("arrays.safetensors"))

    def objects(self, name=None):
        nodes = [node for node in nodes_in(self.tree) if node["type"] == "object"]
        return [node for node in nodes if name in (None, node["class"])]

    def write(self, path):
        arrays = {key: np.array(array, order="C") for key, array in self.arrays.items()}
        members = {
            "model.json": json.dumps(self.tree).encode(),
            "arrays.safetensors": safetensors.numpy.save(arrays),
        }
        sums = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
        members["manifest.json"] = json.dumps(self.manifest | {"sha256": sums})
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path


def nodes_in(node):
    """Yield each value of a tree that has a ``type``."""
    if isinstance(node, dict):
        yield node
        parts = node["state"] if node["type"] == "object" else node
        node = [part for key, part in parts.items() if key != "versions"]
    for part in node if isinstance(node, list) else ():
        if isinstance(part, (dict, list)):
            yield from nodes_in(part)

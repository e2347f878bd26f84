"""Exports a small image classifier, and keeps only its graph: counting needs no weights.

Usage: python export.py MODEL.pb
"""

import shutil
import sys
import tempfile
from pathlib import Path

import keras
from keras import layers


def classifier() -> keras.Model:
    images = keras.Input((96, 96, 3), name="images")
    x = layers.Conv2D(32, 3, strides=2, padding="same", activation="relu", name="stem")(images)
    x = layers.SeparableConv2D(64, 3, strides=2, padding="same", name="separable")(x)
    x = layers.Conv2D(96, 3, strides=2, padding="same", activation="relu", name="conv")(x)
    x = layers.Reshape((-1, 96), name="patches")(x)
    x = layers.MultiHeadAttention(4, 24, name="attention")(x, x)
    x = layers.GRU(64, name="gru")(x)
    return keras.Model(images, layers.Dense(10, name="logits")(x), name="classifier")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        classifier().export(folder, verbose=False)
        shutil.copy(Path(folder) / "saved_model.pb", sys.argv[1])

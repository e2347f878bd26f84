"""Random models made of Keras's built-in layers. `keras` may be Keras 3 or tf_keras."""

import random
from math import prod

FORMATS = ["channels_last", "channels_first"]
ACTIVATIONS = [
    "relu",
    "gelu",
    "swish",
    "tanh",
    "sigmoid",
    "softmax",
    "softplus",
    "elu",
    "selu",
    "hard_sigmoid",
    "mish",
]


def any_rank(layers, pick):
    """Each entry takes a tensor and returns one."""
    return [
        layers.Dense(pick(2, 9), activation=pick(ACTIVATIONS)),
        layers.BatchNormalization(),
        layers.BatchNormalization(axis=1, scale=False),
        layers.LayerNormalization(),
        layers.GroupNormalization(1),
        layers.UnitNormalization(),
        layers.Normalization(),
        layers.Rescaling(0.5, 1),
        layers.Dropout(0.2),
        layers.GaussianNoise(0.1),
        layers.PReLU(),
        layers.LeakyReLU(),
        layers.ReLU(max_value=3, threshold=0.5),
        layers.Softmax(),
        *(
            lambda x, merge=merge: merge()([x, layers.Dense(x.shape[-1])(x)])
            for merge in (
                layers.Add,
                layers.Multiply,
                layers.Average,
                layers.Maximum,
                layers.Concatenate,
            )
        ),
        lambda x: (shared := layers.Dense(x.shape[-1]))(shared(x)),
    ]


def spatial(layers, pick, axes):
    def layer(name):
        return getattr(layers, f"{name}{axes}D")

    def window():
        return {"padding": pick(["same", "valid"]), "data_format": pick(FORMATS)}

    def stretch():
        return {pick(["strides", "dilation_rate"]): pick(1, 2), **window()}

    def grouped(x):
        return layer("Conv")(6, 2, groups=pick(2, 3))(layers.Dense(6)(x))

    found = [
        layer("Conv")(pick(2, 7), pick(1, 3), **stretch()),
        layer("Conv")(pick(2, 7), 3, dilation_rate=3, padding="same"),
        grouped,
        getattr(layers, f"Conv{axes}DTranspose")(
            pick(2, 5), pick(1, 4), strides=pick(1, 2), **window()
        ),
        layer("MaxPooling")(2, pick(1, 2), **window()),
        layer("AveragePooling")(pick(2, 3), pick(1, 2), **window()),
        layer("GlobalAveragePooling")(keepdims=True, data_format=pick(FORMATS)),
        layer("GlobalMaxPooling")(keepdims=True),
        layer("UpSampling")(2),
        layer("ZeroPadding")(pick(1, 2)),
        layer("Cropping")(1),
        layer("SpatialDropout")(0.1),
        layers.Permute(list(range(axes + 1, 0, -1))),
    ]
    if axes < 3:
        found += [
            layer("DepthwiseConv")(pick(2, 3), depth_multiplier=pick(1, 2), **stretch()),
            layer("SeparableConv")(pick(2, 7), 3, depth_multiplier=pick(1, 2), **stretch()),
        ]
    if axes > 1:
        recurrent = getattr(layers, f"ConvLSTM{axes - 1}D")
        found += [
            recurrent(pick(2, 3), 2, padding=pick(["same", "valid"]), return_sequences=True),
            layers.TimeDistributed(getattr(layers, f"Conv{axes - 1}D")(3, 2)),
        ]
    return found


def sequences(layers, pick):
    def recurrent(kind, **settings):
        return kind(pick(2, 6), return_sequences=True, go_backwards=pick([False, True]), **settings)

    def repeated(layer):
        return lambda x: layers.RepeatVector(pick(5, 8))(layer(x))

    def attend(layer, **settings):
        return lambda x: layer(x, layers.Cropping1D((0, 1))(x) if not settings else x, **settings)

    found = [
        recurrent(layers.LSTM),
        recurrent(layers.LSTM, dropout=0.1, recurrent_dropout=0.1),
        recurrent(layers.GRU, reset_after=pick([False, True])),
        recurrent(layers.SimpleRNN, unroll=pick([False, True])),
        layers.Bidirectional(layers.LSTM(3, return_sequences=True), pick(["concat", "sum"])),
        layers.RNN([layers.LSTMCell(3), layers.GRUCell(4)], return_sequences=True),
        repeated(lambda x: layers.LSTM(4)(layers.Masking()(x))),
        repeated(lambda x: layers.Bidirectional(layers.GRU(3))(layers.Masking()(x))),
        repeated(layers.Flatten()),
        layers.TimeDistributed(layers.Dense(4)),
        layers.Conv1D(4, 2, padding="causal", dilation_rate=pick(1, 3)),
        lambda x: layers.EinsumDense("abc,cd->abd", (x.shape[1], 3), bias_axes="d")(x),
        attend(layers.MultiHeadAttention(pick(1, 3), pick(2, 4), value_dim=pick(2, 5))),
        attend(layers.MultiHeadAttention(2, 3, dropout=0.1), use_causal_mask=True),
        lambda x: layers.Attention(use_scale=True, score_mode=pick(["dot", "concat"]))([x, x]),
        lambda x: layers.AdditiveAttention()([x, x], use_causal_mask=True),
        lambda x: layers.Dot(axes=pick(1, 2), normalize=True)([x, x]),
    ]
    if hasattr(layers, "GroupQueryAttention"):
        found += [attend(layers.GroupQueryAttention(3, 4, 2)), layers.RMSNormalization()]
    return found


def images(layers, pick):
    return [
        layers.Resizing(
            pick(5, 9), pick(5, 9), interpolation=pick(["bilinear", "nearest", "bicubic"])
        ),
        layers.Resizing(6, 8, crop_to_aspect_ratio=True),
        layers.UpSampling2D(2, interpolation="bilinear", data_format=pick(FORMATS)),
        layers.CenterCrop(5, 6),
        lambda x: layers.RandomCrop(5, 5)(x, training=False),
        layers.RandomFlip(),
        layers.RandomRotation(0.1),
        layers.RandomZoom(0.1),
        lambda x: layers.MultiHeadAttention(2, 2, attention_axes=pick([(1, 2), (2,)]))(x, x),
    ]


def choices(layers, pick, axes):
    special = {1: sequences, 2: images}.get(axes, lambda *_: [])(layers, pick)
    return spatial(layers, pick, axes) + special + any_rank(layers, pick)[axes - 1 :: 3]


def random_model(keras, seed, axes):
    """Returns a model with every layer for a number of spatial axes, in random short chains."""
    source = random.Random(seed)

    def pick(first, last=None):
        return source.choice(first) if last is None else source.randint(first, last)

    start = keras.Input([pick(7, 9) for _ in range(axes + 1)])
    inputs, x = [start], start
    if axes == 1:
        inputs.append(tokens := keras.Input([start.shape[1]], dtype="int32"))
        embedded = keras.layers.Embedding(pick(5, 20), 4, mask_zero=True)(tokens)
        x = keras.layers.RepeatVector(7)(keras.layers.GRU(8)(embedded))
    layers = choices(keras.layers, pick, axes)
    source.shuffle(layers)
    outputs = []
    for layer in layers:
        # A chain ends where the next layer might not fit, or would be slow.
        if min(x.shape[1:]) < 7 or prod(x.shape[1:]) > 20_000:
            outputs.append(x)
            x = start
        x = layer(x)
    return keras.Model(inputs, [*outputs, x])

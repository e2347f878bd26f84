"""Holds our .proto files to the descriptors of the installed TensorFlow."""

import importlib
import subprocess

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool

THEIR_MODULES = [
    "framework.variable",
    "profiler.protobuf.xplane",
    "profiler.tfprof_log",
    "profiler.tfprof_options",
    "profiler.tfprof_output",
    "protobuf.config",
    "protobuf.saved_model",
    "protobuf.tensor_bundle",
]


@pytest.fixture(scope="module")
def ours(root, tmp_path_factory):
    """Our descriptors, from a run of the generator that must reproduce the committed Go."""
    folder = tmp_path_factory.mktemp("generated")
    generate = ["go", "run", ".", "-out", folder, "-descriptors", folder / "descriptors"]
    subprocess.run(generate, cwd=root / "proto/generate", check=True)
    committed = {path.name: path.read_text() for path in root.glob("proto/tfpb/*.pb.go")}
    assert {path.name: path.read_text() for path in folder.glob("*.pb.go")} == committed
    return descriptor_pb2.FileDescriptorSet.FromString((folder / "descriptors").read_bytes()).file


@pytest.fixture(scope="module")
def theirs():
    for name in THEIR_MODULES:
        importlib.import_module(f"tensorflow.core.{name}_pb2")
    return descriptor_pool.Default()


def messages(scope, listed):
    for message in listed:
        name = f"{scope}.{message.name}"
        yield name, message
        yield from messages(name, message.nested_type)


def as_proto(descriptor, kind):
    proto = kind()
    descriptor.CopyToProto(proto)
    return proto


def signature(field):
    return field.name, field.type, field.type_name, field.label


def test_fields_have_tensorflows_names_numbers_and_types(ours, theirs):
    compared = 0
    for name, message in (m for file in ours for m in messages(file.package, file.message_type)):
        their = as_proto(theirs.FindMessageTypeByName(name), descriptor_pb2.DescriptorProto)
        fields = {field.number: signature(field) for field in their.field}
        for field in message.field:
            if field.options.deprecated and field.number not in fields:
                continue  # Kept for files that older releases wrote.
            assert signature(field) == fields.get(field.number), name
            compared += 1
    assert compared > 300


def test_enums_have_tensorflows_values(ours, theirs):
    enums = [(file.package, enum) for file in ours for enum in file.enum_type]
    for file in ours:
        for name, message in messages(file.package, file.message_type):
            enums += [(name, enum) for enum in message.enum_type]
    assert enums
    for scope, enum in enums:
        their = theirs.FindEnumTypeByName(f"{scope}.{enum.name}")
        numbers = {value.name: value.number for value in enum.value}
        assert numbers.items() >= {value.name: value.number for value in their.values}.items()

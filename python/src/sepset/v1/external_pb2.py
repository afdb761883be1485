"""The messages of `sepset/v1/external.proto`.

They are built from its descriptor, because a generated module would refuse every protobuf release
older than its generator, and so conflict with packages that pin one.
"""

from importlib.resources import files

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message_factory import GetMessages

_descriptors = FileDescriptorSet.FromString((files("sepset.v1") / "external.binpb").read_bytes())
globals().update({kind.__name__: kind for kind in GetMessages(_descriptors.file).values()})

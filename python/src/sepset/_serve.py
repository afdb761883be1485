"""The gRPC server that the runtime calls."""

import contextlib
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message

from sepset._play import play
from sepset._policy import Policy
from sepset._world import World, host
from sepset.v1 import external_pb2 as pb

_Session = Callable[[Iterator[Any]], Iterator[Message]]


def serve(*kinds: type[Policy] | type[World]) -> None:
    """Serves a policy class, a world class or one of each, until the runtime is done with them.

    In a file that is only being imported, as by a test, it does nothing.
    """
    address = os.environ.get("SEPSET_ADDRESS")
    if address is None:
        caller = sys._getframe(1)
        if caller.f_code.co_name == "<module>" and caller.f_globals.get("__name__") != "__main__":
            return
        sys.exit("this program is for sepset to start: name it as a `command` in a scenario")
    options = [("grpc.max_receive_message_length", -1)]
    server = grpc.server(ThreadPoolExecutor(1), [_service(kind) for kind in kinds], options=options)
    server.add_insecure_port(address)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        server.start()
        # gRPC's `wait_for_termination` would wake ten times a second.
        threading.Event().wait()
    server.stop(None)


def _service(kind: type[Policy] | type[World]) -> grpc.GenericRpcHandler:
    if isinstance(kind, type) and issubclass(kind, Policy):
        return _handler("Policy", "Play", partial(play, kind), pb.PolicyRequest)
    if isinstance(kind, type) and issubclass(kind, World):
        return _handler("World", "Host", partial(host, kind), pb.WorldRequest)
    raise TypeError(f"serve takes subclasses of Policy and World, not {kind!r}")


def _handler(
    service: str, method: str, session: _Session, request: type[Message]
) -> grpc.GenericRpcHandler:
    def stream(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[bytes]:
        try:
            for answer in session(requests):
                yield answer.SerializeToString()
        except grpc.RpcError:
            # The runtime hung up.
            return
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            context.abort(grpc.StatusCode.INTERNAL, f"{type(error).__name__}: {error}"[:500])
        finally:
            sys.stdout.flush()

    handler: Any = grpc.stream_stream_rpc_method_handler(stream, request.FromString)
    return grpc.method_handlers_generic_handler(f"sepset.v1.{service}", {method: handler})

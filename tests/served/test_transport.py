"""The guards of the transport, against a server of this test's own."""

import asyncio
import datetime
import queue
import time
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.errors import PeerError
from pparm_smc.net.grpc.certificates import new_identity
from pparm_smc.net.grpc.channels import open_channel, start_server
from pparm_smc.net.grpc.identity import AUTHORITY, Card, Identity
from pparm_smc.net.grpc.transport import GrpcTransport
from pparm_smc.net.link_pb2 import Abort, Empty, Frame, Message
from pparm_smc.net.mailbox import Mailbox
from pparm_smc.net.meter import Meter
from pparm_smc.net.network import PIECE_BYTES, AtMost, Network
from pparm_smc.net.settings import LinkSettings
from tests.served.sites import PATIENCE, eventually

JOB = b"this job"
DAY = datetime.timedelta(days=1)
NAMES = ["host", "member", "other", "expired"]


def message(**changes):
    fields = {"label": "x", "dtype": "uint8", "shape": [3], "payload": b"abc"} | changes
    return Frame(job=JOB, message=Message(**fields))


def network(mailbox):
    return Network(NAMES, 0, mailbox, lambda peer, frame: None, Meter(time.process_time))


@pytest.fixture
def host():
    identities = {name: new_identity(DAY) for name in NAMES}
    identities["expired"] = new_identity(datetime.timedelta(hours=-1))
    transport = GrpcTransport(identities["host"])
    certificates = [identity.certificate for identity in identities.values()]
    server, port = start_server(
        identities["host"], certificates, "127.0.0.1:0", [transport.service]
    )
    roster = [Card(name, f"127.0.0.1:{port}", identities[name].certificate) for name in NAMES]
    with ExitStack() as stack:
        stack.callback(server.stop, None)
        job = stack.enter_context(ExitStack())
        mailbox = job.enter_context(transport.expect(JOB, roster, 0, LinkSettings(PATIENCE)))

        def deliver(caller, frames, card=roster[0]):
            if isinstance(caller, str):
                caller = identities[caller]
            channel = open_channel(caller, card) if isinstance(caller, Identity) else caller
            encoded = (f if isinstance(f, bytes) else f.SerializeToString() for f in frames)
            call = stack.enter_context(channel).stream_unary("/pparm.v1.Link/Deliver")
            return call.future(encoded, timeout=PATIENCE)

        def receive(sender="member", shape=(3,)):
            return asyncio.run(network(mailbox).receive(NAMES.index(sender), "x", np.uint8, shape))

        yield SimpleNamespace(
            identities=identities,
            roster=roster,
            deliver=deliver,
            receive=receive,
            end_job=job.close,
        )


def assert_member_is_heard(host):
    frames = [message(), Frame(job=JOB, end=Empty())]
    assert host.deliver("member", frames).code() == grpc.StatusCode.OK
    assert host.receive().tobytes() == b"abc"


def forged(signer, subject_of):
    """A certificate in another party's name, signed by a listed one."""
    theirs, issuer = (x509.load_pem_x509_certificate(i.certificate) for i in (subject_of, signer))
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = x509.CertificateBuilder(
        issuer.subject,
        theirs.subject,
        key.public_key(),
        theirs.serial_number,
        theirs.not_valid_before_utc,
        theirs.not_valid_after_utc,
        list(theirs.extensions),
    ).sign(serialization.load_pem_private_key(signer.key, None), hashes.SHA256())
    pem = certificate.public_bytes(serialization.Encoding.PEM)
    return Identity(new_identity(DAY, key).key, pem + signer.certificate)


@pytest.mark.parametrize("who", ["plaintext", "no certificate", "unlisted", "expired", "forged"])
def test_a_stranger_does_not_get_through_the_handshake(host, who):
    card = host.roster[0]
    options = [("grpc.default_authority", AUTHORITY), ("grpc.enable_http_proxy", 0)]
    callers = {
        "plaintext": lambda: grpc.insecure_channel(card.address, options),
        "no certificate": lambda: grpc.secure_channel(
            card.address, grpc.ssl_channel_credentials(card.certificate), options
        ),
        "unlisted": lambda: new_identity(DAY),
        "expired": lambda: "expired",
        "forged": lambda: forged(host.identities["other"], host.identities["member"]),
    }
    call = host.deliver(callers[who](), [message(payload=b"bad")])
    assert call.code() == grpc.StatusCode.UNAVAILABLE
    assert_member_is_heard(host)


def test_a_member_cannot_answer_at_anothers_address(host):
    # The host listens where the card of `other` points.
    call = host.deliver("member", [message()], card=host.roster[2])
    assert call.code() == grpc.StatusCode.UNAVAILABLE


def test_frames_count_as_those_of_the_certificates_holder(host):
    host.deliver("other", [message(payload=b"xyz"), Frame(job=JOB, end=Empty())]).result()
    assert_member_is_heard(host)
    assert host.receive("other").tobytes() == b"xyz"


def test_a_stream_for_another_job_is_refused_and_does_no_harm(host):
    call = host.deliver("member", [Frame(job=b"another", message=message().message)])
    assert call.code() == grpc.StatusCode.FAILED_PRECONDITION
    assert_member_is_heard(host)


def test_a_second_stream_is_refused(host):
    assert_member_is_heard(host)
    assert host.deliver("member", [message()]).code() == grpc.StatusCode.FAILED_PRECONDITION


@pytest.mark.parametrize(
    ("frame", "problem"),
    [
        (Frame(job=b"another", heartbeat=Empty()), "sent a frame for another job"),
        (b"\xff\xff\xff", "sent a malformed frame"),
        (Frame(job=JOB, more=bytes(3 * PIECE_BYTES)), "sent a frame that is too large"),
        (bytes(17 * 2**20), "broke off"),
        (Frame(job=JOB), "sent something else"),
        (Frame(job=JOB, more=b"abc"), "sent something else"),
        (Frame(job=JOB, end=Empty()), "sent something else"),
        (message(label="y"), "sent something else"),
        (message(dtype="object"), "wrong type or shape"),
        (message(shape=[2**40]), "wrong type or shape"),
        (message(shape=[3, 1]), "wrong type or shape"),
        (message(payload=b""), "wrong size"),
        (message(payload=b"abcd"), "wrong size"),
        (Frame(job=JOB, abort=Abort(party="nobody", problem="\x1b[2J")), r"\\x1b\[2J"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_fails_the_job_in_its_senders_name(host, frame, problem):
    frames = queue.SimpleQueue()
    frames.put(Frame(job=JOB, heartbeat=Empty()))
    frames.put(frame)
    call = host.deliver("member", iter(frames.get, None))
    with pytest.raises(PeerError, match=f"^party member .*{problem}"):
        host.receive()
    frames.put(None)
    call.cancel()


@pytest.mark.parametrize("size", [PIECE_BYTES, 2**12])
def test_a_flood_is_held_back_and_ends_with_the_job(host, size):
    most, sent = 128 * 2**20, [0]

    def flood():
        encoded = Frame(job=JOB, more=bytes(size)).SerializeToString()
        while sent[0] < most:
            sent[0] += size
            yield encoded

    def has_stalled():
        before = sent[0]
        time.sleep(0.5)
        return sent[0] == before > 8 * 2**20

    call = host.deliver("member", flood())
    eventually(has_stalled)
    assert sent[0] < most and not call.done()
    host.end_job()
    eventually(call.done)


def test_a_silent_stream_ends_with_the_job(host):
    frames = queue.SimpleQueue()
    frames.put(message())
    call = host.deliver("member", iter(frames.get, None))
    host.receive()
    host.end_job()
    assert call.code() == grpc.StatusCode.CANCELLED
    frames.put(None)


messages = st.builds(
    Message,
    label=st.sampled_from(["x", "x", "y"]),
    dtype=st.sampled_from(["bool", "bool", "uint8", "object", ""]),
    shape=st.lists(st.integers(0, 3) | st.just(2**64 - 1), max_size=2),
    round=st.integers(0, 2**32 - 1),
    payload=st.lists(st.integers(0, 2), max_size=3).map(bytes),
)
frames = st.one_of(
    st.builds(Frame, message=messages),
    st.builds(Frame, more=st.binary(max_size=3)),
    st.builds(Frame, abort=st.builds(Abort, party=st.sampled_from(NAMES), problem=st.text())),
)


def decode(encoded):
    """The booleans that a frame yields, or None where it is refused as it should be."""
    mailbox = Mailbox(NAMES, 0, LinkSettings(), remote=True)
    for frame in (Frame.FromString(encoded), Frame(end=Empty())):
        mailbox.put(1, frame, frame.ByteSize())
    try:
        return asyncio.run(network(mailbox).receive(1, "x", np.bool_, [AtMost(3)])).tolist()
    except PeerError as error:
        assert str(error).isprintable()
        return None


@given(frames)
def test_a_frame_is_decoded_exactly_if_it_is_what_was_due(frame):
    sent = frame.message
    well_formed = (sent.label, sent.dtype, list(sent.shape)) == ("x", "bool", [len(sent.payload)])
    valid = well_formed and set(sent.payload) <= {0, 1}
    assert decode(frame.SerializeToString()) == (list(sent.payload) if valid else None)


@given(st.lists(st.booleans(), max_size=3), st.integers(0, 99), st.binary(max_size=2))
def test_a_damaged_frame_is_decoded_or_refused(values, position, damage):
    encoded = message(dtype="bool", shape=[len(values)], payload=bytes(values)).SerializeToString()
    assert decode(encoded) == values
    position %= len(encoded)
    with suppress(DecodeError):  # which the switchboard turns into "a malformed frame"
        assert len(decode(encoded[:position] + damage + encoded[position + 1 :]) or []) <= 3

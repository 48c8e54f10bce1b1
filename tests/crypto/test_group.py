import os
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pparm_smc.crypto import group
from pparm_smc.errors import InvalidValueError


def by_openssl(number):
    """That multiple of the generator."""
    point = ec.derive_private_key(number, ec.SECP256K1()).public_key()
    return point.public_bytes(Encoding.X962, PublicFormat.CompressedPoint)


def test_the_group_is_secp256k1():
    a, b = 3**70, 5**40
    assert group.times_generator(a.to_bytes(32)) == by_openssl(a)
    assert group.multiply(a.to_bytes(32), by_openssl(b)) == by_openssl(a * b)
    assert group.multiply_scalars(a.to_bytes(32), b.to_bytes(32)) == (a * b).to_bytes(32)
    assert group.add(by_openssl(a), by_openssl(b)) == by_openssl(a + b)
    assert group.subtract(by_openssl(a), by_openssl(b)) == by_openssl(a - b)


def test_the_inverse_takes_a_key_off_hashed_points():
    points = group.unstack(group.hash_to_points(b"%d" % number for number in range(50)))
    assert len(set(points)) == 50
    for point in points:
        key = group.random_scalar()
        keyed = group.multiply(key, point)
        assert keyed != point == group.multiply(group.invert_scalar(key), keyed)


def test_what_is_no_point_is_refused():
    identity = group.subtract(by_openssl(7), by_openssl(7))
    off_the_curve = b"\x02" + (5).to_bytes(32)  # 5^3 + 7 is no square
    for invalid in (identity, off_the_curve, b"\x02" + b"\xff" * 32, b"\xff" * 33):
        with pytest.raises(InvalidValueError):
            group.multiply(group.random_scalar(), invalid)


def test_the_library_is_not_unpacked_into_the_temporary_folder(tmp_path):
    os.utime(tmp_path, (0, 0))
    command = [sys.executable, "-c", "import pparm_smc.crypto.group"]
    subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert tmp_path.stat().st_mtime == 0

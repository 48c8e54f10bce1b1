"""Making certificates that can be pinned, and recognising them."""

import datetime
import secrets

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from pparm_smc.net.grpc.identity import AUTHORITY, Identity

# With CA:FALSE, this keeps a pinned certificate from vouching for any other.
SIGNATURE_ONLY = x509.KeyUsage(
    digital_signature=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=False,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)


def new_identity(
    lifetime: datetime.timedelta, key: ec.EllipticCurvePrivateKey | None = None
) -> Identity:
    """A new certificate, for a new key unless one is given."""
    key = key or ec.generate_private_key(ec.SECP256R1())  # gRPC's TLS refuses Ed25519
    # TLS finds a trusted certificate by its subject, so no two may share one.
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, secrets.token_hex(16))])
    now = datetime.datetime.now(datetime.UTC)
    both_ends = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))  # clocks differ
        .not_valid_after(now + lifetime)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(SIGNATURE_ONLY, critical=True)
        .add_extension(x509.ExtendedKeyUsage(both_ends), critical=False)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(AUTHORITY)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    return Identity(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        certificate.public_bytes(pem),
    )


def is_pinnable(certificate: x509.Certificate) -> bool:
    """Whether trusting this certificate trusts its own holder and nobody else."""
    try:
        extension = certificate.extensions.get_extension_for_class
        usage = extension(x509.KeyUsage)
        return (
            not extension(x509.BasicConstraints).value.ca
            and usage.critical
            and usage.value == SIGNATURE_ONLY
        )
    except (x509.ExtensionNotFound, x509.DuplicateExtension):
        return False

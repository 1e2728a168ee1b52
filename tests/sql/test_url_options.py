"""A URL option that asks for verification gets it, or is a mistake."""

import pytest

from mcp_typeahead.config.sql.options import mysql, postgresql
from mcp_typeahead.config.sql.urls import parse_url


@pytest.fixture
def parse(write, tmp_path):
    write("-----BEGIN CERTIFICATE-----", "ca.pem")
    return lambda kind, options: parse_url(f"{kind}://me:s3cret@localhost/d?{options}", tmp_path)


@pytest.mark.parametrize(
    "options",
    ["", "ssl-mode=REQUIRED&", "ssl-mode=PREFERRED&", "sslaccept=strict&ssl-mode=REQUIRED&"],
)
def test_mysql_verifies_with_an_authority_beside_the_file(parse, tmp_path, options):
    read = mysql.read_options(parse("mysql", f"{options}ssl-ca=ca.pem"))
    assert read.tls == ("verify_identity" if "strict" in options else "verify_ca")
    assert read.values["sslca"] == str(tmp_path / "ca.pem")


@pytest.mark.parametrize("options", ["", "sslmode=prefer&", "sslmode=require&"])
def test_postgresql_does_too(parse, tmp_path, options):
    values = postgresql.read_options(parse("postgresql", f"{options}sslrootcert=ca.pem")).values
    assert (values["sslmode"], values["sslrootcert"]) == ("verify-ca", str(tmp_path / "ca.pem"))


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        ("mysql", "ssl-ca=ca.pem&useSSL=false", "`ssl-ca` verifies .* `useSSL` turns TLS off"),
        ("mysql", "ssl-ca=missing.pem", "`ssl-ca` names no file"),
        ("mysql", "ssl_verify_cert=yes", "must be true or false"),
        ("mysql", "sslcert=ca.pem", "`sslcert` .* write `ssl-ca`"),
        ("mysql", "connectTimeout=5000", "`connectTimeout` .* `connect_timeout=SECONDS`"),
        ("postgresql", "sslcert=ca.pem", "`sslcert` .* write `sslrootcert`"),
        ("postgresql", "sslrootcert=ca.pem&sslmode=disable", "turns TLS off"),
        ("postgresql", "ssl=true&sslmode=require", "keep only one"),
        (
            "postgresql",
            "sslmode=require&channel_binding=require&sslpassword=s3cret",
            r"postgresql://me@localhost/d\?sslmode=verify-full&sslrootcert=system",
        ),
    ],
)
def test_a_mistake_names_the_option(parse, kind, options, words):
    with pytest.raises(ValueError, match=words) as raised:
        parse(kind, options)
    assert "s3cret" not in str(raised.value)

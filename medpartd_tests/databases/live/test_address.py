from pathlib import Path

import pytest
from sqlalchemy import make_url

from medpartd.databases.live.address import Address


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me:secret@db.example:5433/shop?sslmode=require&options=-c%20work_mem%3D1MB",
        "postgresql+psycopg://me:a/b?c#d[e:f@db/shop",
        "postgresql://me:a%40b%25@[::1]:5432/my%20shop",
        "postgresql://me@corp.example:secret@db/shop",
        "postgresql://me@db/shop",
        "postgresql:///shop?host=/var/run/postgresql",
        "postgresql://db",
        "snowflake://me:secret@org-account/shop/public?warehouse=small",
    ],
)
def test_a_url_is_read_as_sqlalchemy_reads_it(text):
    ours, theirs = Address(text, Path.cwd()).url, make_url(text)
    assert (ours.backend, ours.user, ours.password) == (
        theirs.get_backend_name(),
        theirs.username,
        theirs.password,
    )
    assert (ours.host, ours.port, ours.database) == (theirs.host, theirs.port, theirs.database)
    assert ours.options == theirs.query
    assert "secret" not in repr(ours)


def test_a_sockets_folder_may_stand_for_the_host():
    assert Address("postgres://me@%2Fvar%2FRun/shop", Path.cwd()).url.host == "/var/Run"

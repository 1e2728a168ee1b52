"""Migrates the example database at GEO_URL, or on a connection that the caller hands over."""

import asyncio
import os

from alembic import context
from sqlalchemy import Connection, NullPool, make_url
from sqlalchemy.ext.asyncio import create_async_engine

DRIVERS = {"sqlite": "sqlite+aiosqlite", "mysql": "mysql+asyncmy", "mariadb": "mysql+asyncmy"}


def migrate(connection: Connection) -> None:
    context.configure(connection=connection)
    with context.begin_transaction():
        context.run_migrations()


async def connect_and_migrate() -> None:
    url = make_url(os.environ.get("GEO_URL", "sqlite:///geo.db"))
    driver = DRIVERS.get(url.get_backend_name(), "postgresql+asyncpg")
    engine = create_async_engine(url.set(drivername=driver), poolclass=NullPool)
    async with engine.connect() as connection:
        await connection.run_sync(migrate)


if handed_over := context.config.attributes.get("connection"):
    migrate(handed_over)
else:
    asyncio.run(connect_and_migrate())

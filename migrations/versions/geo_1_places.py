"""Continents, countries and cities."""

import sqlalchemy as sa
from alembic import op

revision = "geo_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "continents",
        sa.Column("code", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
    )
    op.create_table(
        "countries",
        sa.Column("code", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("continent_code", sa.Text, sa.ForeignKey("continents.code"), nullable=False),
        sa.Column("population", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "cities",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("country_code", sa.Text, sa.ForeignKey("countries.code"), nullable=False),
        sa.Column("population", sa.Integer, nullable=False),
        sa.Column("timezone", sa.Text),
    )
    op.create_index("cities_by_country", "cities", ["country_code"])


def downgrade() -> None:
    for table in ("cities", "countries", "continents"):
        op.drop_table(table)

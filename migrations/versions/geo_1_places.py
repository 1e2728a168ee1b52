"""Continents, countries and cities."""

import sqlalchemy as sa
from alembic import op

revision = "geo_1"
down_revision = None

# MySQL cannot index TEXT, and by default takes names for equal that differ in case or accents.
KEY = sa.Text().with_variant(sa.String(255, collation="utf8mb4_bin"), "mysql", "mariadb")


def upgrade() -> None:
    op.create_table(
        "continents",
        sa.Column("code", KEY, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        mysql_charset="utf8mb4",
    )
    op.create_table(
        "countries",
        sa.Column("code", KEY, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("continent_code", KEY, sa.ForeignKey("continents.code"), nullable=False),
        sa.Column("population", sa.BigInteger, nullable=False),
        mysql_charset="utf8mb4",
    )
    op.create_table(
        "cities",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("country_code", KEY, sa.ForeignKey("countries.code"), nullable=False),
        sa.Column("population", sa.Integer, nullable=False),
        sa.Column("timezone", sa.Text),
        mysql_charset="utf8mb4",
    )
    op.create_index("cities_by_country", "cities", ["country_code"])


def downgrade() -> None:
    for table in ("cities", "countries", "continents"):
        op.drop_table(table)

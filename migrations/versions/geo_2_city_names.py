"""Other names of cities, one a row."""

import sqlalchemy as sa
from alembic import op

revision = "geo_2"
down_revision = "geo_1"

# MySQL cannot index TEXT, and by default takes names for equal that differ in case or accents.
KEY = sa.Text().with_variant(sa.String(255, collation="utf8mb4_bin"), "mysql", "mariadb")


def upgrade() -> None:
    op.create_table(
        "city_names",
        sa.Column("city_id", sa.Integer, sa.ForeignKey("cities.id"), primary_key=True),
        sa.Column("name", KEY, primary_key=True),
    )


def downgrade() -> None:
    op.drop_table("city_names")

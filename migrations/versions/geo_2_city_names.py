"""Other names of cities, one a row."""

import sqlalchemy as sa
from alembic import op

revision = "geo_2"
down_revision = "geo_1"


def upgrade() -> None:
    op.create_table(
        "city_names",
        sa.Column("city_id", sa.Integer, sa.ForeignKey("cities.id"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
    )


def downgrade() -> None:
    op.drop_table("city_names")

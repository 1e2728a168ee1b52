"""The example project: GeoNames' continents, countries and cities."""

# yaml-language-server: $schema=typeahead.schema.json
# The tables of migrations/, live on PostgreSQL. `typeahead advise` prints the indexes for them.
server:
  name: travel

databases:
  geo:
    url: ${GEO_URL:-postgresql://typeahead@localhost/geo}
    password: ${GEO_PASSWORD:-}

sources:
  continent:
    table: continents
    value: code
    title: name
    unique: true
    cache: 10m
  country:
    table: countries
    value: code
    title: name
    rank: population
    unique: true
    cache: 10m
    depends_on: {continent: continent_code}
  city:
    table: cities
    value: name
    rank: population
    depends_on:
      country: {column: country_code, missing: empty}

prompts:
  plan_vacation:
    description: Plan a trip
    arguments:
      continent: continent
      country: {source: country, required: true, strict: true}
      destination: {source: city, required: true}
    template: Plan a trip to {{ destination }}, {{ country }}.
